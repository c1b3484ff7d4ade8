// What surrounds the views: the heading, the tabs and the filters.

const VIEWS = new Map([
  ["topology", new Topology()], ["timeline", new Timeline()], ["budget", new Budget()], ["trace", new Trace()], ["causality", new Causality()],
]);
const currentView = () => VIEWS.get(state.view) ?? VIEWS.get("topology");

function drawHeading() {
  const status = versionAt(run.tables.run_history, now.seq)?.status ?? (now.isLive ? run.facts.status : "not started");
  if (!isOutdated(byId("title"), run, status, now.isLive)) return;
  document.title = `${run.id} · runlake`;
  fill(byId("title"), html("h1", {}, run.id), statusTag(status),
    run.facts.integrity !== "ok" && html("span", { class: "tag warn" }, "! the log ends in half a record"),
    soft(joined(run.facts.source, counted(run.plainNodes.length, "node"), duration(run.facts.wall_ms))),
    run.id !== DEFAULTS.run && runLink(DEFAULTS.run, `Back to ${cut(DEFAULTS.run, 30)}`));
  const cause = run.causes.get(null);
  byId("cause").className = cause ? lookOf(run.facts.status).tone : "";
  fill(byId("cause"), cause && [!now.isLive && soft("At the newest event: "), causeLine(cause)]);
}

function drawFilters() {
  if (!isOutdated(byId("filters"), run, state.view, state.q, state.inside, state.hide, state.fold)) return;
  fill(byId("tabs"), [...VIEWS].map(([name, view]) =>
    action(capital(name), () => update({ view: name }), { role: "tab", "aria-selected": String(view === currentView()) })));
  if (byId("search").value !== state.q) byId("search").value = state.q;
  const kinds = [...grouped(run.plainNodes, (node) => node.kind)];
  const inside = run.nodes.get(state.inside);
  const trail = inside ? [...run.containers(inside).reverse(), inside].slice(-5) : [];
  fill(byId("filters"),
    inside && html("span", {}, link("Whole run", () => update({ inside: "" })), trail.map((node) => [" › ", link(node.label, () => openNode(node))])),
    (kinds.length > 1 || state.hide.length > 0) && [soft("Kinds"), html("span", { class: "group kinds" }, kinds.map(([kind, nodes]) =>
      toggle(`${kind} ${nodes.length}`, !state.hide.includes(kind), () => update({ hide: flipped(state.hide, kind) }))))],
    state.fold.length > 0 && action("Expand all", () => update({ fold: [] })),
    state.q && soft(`${counted(run.plainNodes.filter((node) => matches(node.text)).length, "node")} found. Enter selects the next.`));
}
