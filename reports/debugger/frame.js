// What surrounds the views: the heading, the tabs and the filters.

const VIEWS = new Map([
  ["topology", new Topology()], ["timeline", new Timeline()], ["budget", new Budget()], ["trace", new Trace()], ["causality", new Causality()],
  ["lenses", new Lenses()],
]);
const availableViews = () => new Map([...VIEWS].filter(([, view]) => view.isAvailable?.() ?? true));
const currentView = () => availableViews().get(state.view) ?? VIEWS.get("topology");
const foundNodes = () => (currentView().searched?.() ?? run.plainNodes).filter((node) => matches(node.text));

function drawHeading() {
  const status = versionAt(run.tables.run_history, now.seq)?.status ?? (now.isLive ? run.facts.status : "not started");
  if (!isOutdated(byId("title"), run, status, now.isLive)) return;
  document.title = `${run.id} · runlake`;
  fill(byId("title"), html("h1", {}, run.id), statusTag(status), signatureTag(run.facts.signature),
    run.facts.integrity !== "ok" && html("span", { class: "tag warn" }, "! the log ends in half a record"),
    soft(joined(run.facts.source, counted(run.plainNodes.length, "node"), duration(run.facts.wall_ms))),
    run.tables.lenses.length > 0 && run.events.length < run.facts.events &&
      html("span", { class: "tag warn" }, `! the page leaves out ${number(run.facts.events - run.events.length)} of ${counted(run.facts.events, "event")}`),
    run.id !== DEFAULTS.run && runLink(DEFAULTS.run, `Back to ${cut(DEFAULTS.run, 30)}`));
  const cause = run.causes.get(null);
  byId("cause").className = cause ? lookOf(run.facts.status).tone : "";
  fill(byId("cause"), cause && [!now.isLive && soft("At the newest event: "), causeLine(cause)]);
}

function drawFilters() {
  if (!isOutdated(byId("filters"), run, state.view, state.q, state.inside, state.hide, state.fold, state.lens, state.detail, state.off)) return;
  fill(byId("tabs"), [...availableViews()].map(([name, view]) =>
    action(capital(name), () => update({ view: name }), { role: "tab", "aria-selected": String(view === currentView()) })));
  if (byId("search").value !== state.q) byId("search").value = state.q;
  const kinds = [...grouped(run.plainNodes, (node) => node.kind)];
  const inside = run.nodes.get(state.inside);
  const trail = inside ? [...run.containers(inside).reverse(), inside].slice(-5) : [];
  fill(byId("filters"),
    inside && html("span", {}, link("Whole run", () => update({ inside: "" })), trail.map((node) => [" › ", link(node.label, () => openNode(node))])),
    !currentView().searched && (kinds.length > 1 || state.hide.length > 0) && [soft("Kinds"), html("span", { class: "group kinds" }, kinds.map(([kind, nodes]) =>
      toggle(`${kind} ${nodes.length}`, !state.hide.includes(kind), () => update({ hide: flipped(state.hide, kind) }))))],
    state.fold.length > 0 && action("Expand all", () => update({ fold: [] })),
    state.q && soft(`${counted(foundNodes().length, "node")} found. Enter selects the next.`));
}
