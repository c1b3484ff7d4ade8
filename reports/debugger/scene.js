// Which nodes and lines the topology shows, after drilling down, collapsing and hiding kinds.

function visibleScene() {
  const inside = run.nodes.get(state.inside);
  const name = state.scene === "key" && run.tables.scenes.key && !inside ? "key" : "all";
  const layouts = run.tables.scenes[name];
  const family = inside && run.family(inside);
  const links = run.tables.links.filter((line) => line.scene === name);
  const sources = grouped(links.filter((line) => !["loop", "waits_for"].includes(line.kind)), (line) => line.to_node_id);
  const parentOf = (node) => (name === "key" ? node.keyParentId : node.parent_node_id);
  const inOrder = layouts.snake.map((place) => run.nodes.get(layouts.node_ids[place])).filter((it) => !family || family.has(it));

  // A collapsed node stands for all inside it or, in a flat graph, for all that can be reached only through it.
  const folds = new Set(state.fold);
  const foldedInto = new Map();
  for (const node of folds.size ? inOrder : []) {
    const above = run.containers(node.batch?.[0] ?? node);
    const holders = above.length ? [above.findLast((it) => folds.has(it.id))?.id]
      : (sources.get(node.id) ?? []).map(({ from_node_id: id }) => foldedInto.get(id) ?? (folds.has(id) ? id : null));
    if (holders[0] && holders.every((id) => id === holders[0])) foldedInto.set(node.id, holders[0]);
  }
  const nodes = inOrder.filter((node) => !foldedInto.has(node.id) && !state.hide.includes(node.kind));
  const shown = new Set(nodes.map((node) => node.id));

  // Lines to a hidden node move to what it is folded into, or else to what led to it.
  const standsFor = new Map(nodes.map((node) => [node.id, node.id]));
  for (const node of inOrder.filter((it) => !shown.has(it.id))) {
    const earlier = foldedInto.get(node.id) ?? sources.get(node.id)?.[0].from_node_id ?? parentOf(node);
    standsFor.set(node.id, standsFor.get(earlier));
  }
  const lines = new Map();
  for (const line of links) {
    const [from, to] = [standsFor.get(line.from_node_id), standsFor.get(line.to_node_id)];
    const isMoved = from !== line.from_node_id || to !== line.to_node_id;
    const key = JSON.stringify([from, to, isMoved || line.kind]);
    if (from && to && from !== to && !lines.has(key)) lines.set(key, { ...line, from, to, isMoved });
  }
  return { name, layouts, nodes, shown, lines: [...lines.values()], folded: grouped(foldedInto.values(), (id) => id) };
}
