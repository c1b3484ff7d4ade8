// What led to the selection and what came of it, along recorded links. With nothing selected, every link in order.

function thing(kind, id) {
  if (kind === "node") {
    const node = run.nodes.get(id);
    return { label: node?.label ?? id, status: node && statusNow(node), select: () => node && selectNode(id) };
  }
  const item = versionAt(run.items.get(itemKey(kind, id)), now.seq);
  if (!item) return { label: `${spaced(kind)} ${id}`, select() {} };
  const owner = run.nodes.get(item.node_id);
  return { label: itemLabel(item) + (owner ? ` of ${owner.label}` : ""), status: item.status, select: () => selectItem(item) };
}

function thingCell(kind, id) {
  const { label, status, select } = thing(kind, id);
  const { tone, sign } = lookOf(status);
  return [html("b", { class: `sign ${tone}`, title: status }, sign), link(label, select)];
}

/** Every link that can be reached from a thing in one direction, with its distance. Each thing is visited once. */
function reachable(start, links, nextOf) {
  const distances = new Map([[start, 0]]);
  const found = [];
  for (const [key, distance] of distances) {
    for (const step of (links.get(key) ?? []).filter((it) => it.seq <= now.seq)) {
      found.push({ ...step, distance: distance + 1 });
      if (!distances.has(nextOf(step))) distances.set(nextOf(step), distance + 1);
    }
  }
  return found;
}

class Causality {
  constructor() {
    const options = {
      cells: (it) => [`#${it.seq}`, it.distance && counted(it.distance, "step"), thingCell(it.cause_kind, it.cause_id),
        soft(`${it.relation} →`), thingCell(it.kind, it.id)],
      choose: (it) => update({ event: String(it.seq) }),
      marks: (it) => !now.isLive && it.seq === now.seq && "changed",
    };
    [this.before, this.after] = [new Rows("Causes", options), new Rows("Consequences", options)];
    this.lead = html("div", { class: "bar" });
    const legend = html("div", { class: "legend" }, "Only links that the log records. Nothing is linked for being near in time.");
    this.element = html("div", { class: "view" }, this.lead, this.before.element, this.after.element, legend);
  }

  draw() {
    const item = run.items.get(state.item)?.[0];
    const focus = item ? [item.kind, item.id] : selectedNode() && ["node", state.node];
    const isShown = (it) => !state.q || matches(`${thing(it.cause_kind, it.cause_id).label} ${it.relation} ${thing(it.kind, it.id).label}`.toLowerCase());
    const show = (list, links, title, empty) => list.show(links.filter(isShown), {
      columns: `3.5rem ${focus ? 4.5 : 0}rem 1fr 7.5rem 1fr`, headings: ["Event", focus && "Away", title, "", ""], empty,
      selected: links.find((it) => String(it.seq) === state.event),
    });
    this.after.element.hidden = !focus;
    if (!focus) {
      fill(this.lead, soft("Select a node, or anything below, to follow its causes and consequences."));
      return show(this.before, run.tables.causal_links.filter((it) => it.seq <= now.seq), "All links", "The log records no links up to here.");
    }
    const [key, cause] = [itemKey(...focus), causeNow(state.node)];
    fill(this.lead, html("span", {}, thingCell(...focus)), cause && causeLine(cause));
    show(this.before, reachable(key, run.linksInto, (it) => itemKey(it.cause_kind, it.cause_id)), "What led to it", "The log records no cause.");
    show(this.after, reachable(key, run.linksFrom, (it) => itemKey(it.kind, it.id)), "What came of it", "The log records no consequence.");
  }
}
