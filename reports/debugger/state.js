// What is shown and selected. All of it is in the URL, so a link or a reload gives the same picture.

const served = JSON.parse(byId("data").textContent);
const documents = new Map(served.runs.map((tables) => [tables.run.run_id, tables]));
const DEFAULTS = {
  run: served.runs[0].run.run_id, view: served.runs[0].lenses.length ? "lenses" : "topology",
  lens: "", detail: "summary", off: [], layout: "layered", scene: "key", trace: "", inside: "",
  seq: "", node: "", item: "", event: "", q: "", type: "", hide: [], fold: [],
};

let state = { ...DEFAULTS };
let run;
let now; // the event that the views stand at, and what it changed
let urlTimer;

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  const read = (name, fallback) => (Array.isArray(fallback) ? given.getAll(name) : given.get(name) ?? fallback);
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, fallback]) => [name, read(name, fallback)]));
}

function writeUrl(method) {
  const differing = Object.entries(state).filter(([name, value]) => String(value) !== String(DEFAULTS[name]));
  const pairs = differing.flatMap(([name, value]) => [value].flat().map((it) => [name, it]));
  history[method](null, "", `#${new URLSearchParams(pairs)}`);
}

/** Going into a node or another run is a step that Back undoes. Browsers limit how often a slider may write the URL. */
function update(changes) {
  const isStep = ["run", "inside"].some((name) => name in changes && changes[name] !== state[name]);
  state = { ...state, ...changes };
  draw();
  clearTimeout(urlTimer);
  if ("seq" in changes && !isStep) urlTimer = setTimeout(writeUrl, 150, "replaceState");
  else writeUrl(isStep ? "pushState" : "replaceState");
}

/** `arrivedAfter` is the head that a live update replaced. */
function settleMoment(arrivedAfter) {
  const isLive = !run.placeOfSeq.has(Number(state.seq || NaN));
  const seq = isLive ? run.headSeq : Number(state.seq);
  if (now?.run === run && now.seq === seq && now.isLive === isLive) return;
  const before = isLive ? arrivedAfter ?? seq : seq - 1;
  now = { run, seq, isLive, time: run.timeAt(seq), changed: run.changes(before, seq) };
}

const selectedNode = () => run.nodes.get(state.node);
const statusNow = (node) => run.statusOf(node, now.seq);
const matches = (text) => text.includes(state.q.trim().toLowerCase());
const flipped = (list, value) => (list.includes(value) ? list.filter((it) => it !== value) : [...list, value]);
const travelTo = (seq) => update({ seq: String(seq ?? "") });
const selectNode = (id) => update({ node: id ?? "", item: "", event: "" });
const selectItem = (item) => update({ node: item.node_id ?? "", item: itemKey(item.kind, item.id), event: "" });
const openNode = (node) => update({ inside: node.id, fold: state.fold.filter((id) => id !== node.id) });
const foldNode = (node) => update({ fold: flipped(state.fold, node.id) });

function selectEvent(event) {
  const owners = event.node_ids ?? [];
  update({ event: String(event.seq), item: "", node: owners.includes(state.node) ? state.node : owners[0] ?? "" });
}

/** A selection is shown on the node itself or, where that is hidden, on what stands for it. */
function standIn(node, isShown) {
  return node && [node, run.nodes.get(node.batchId), ...run.containers(node)].find((it) => it && isShown(it));
}

const link = (label, onclick) => action(label, onclick, { class: "link" });
const nodeLink = (id) => (run.nodes.has(id) ? link(run.nodes.get(id).label, () => selectNode(id)) : id);

function runLink(id, label = id) {
  if (served.is_served) return html("a", { href: `/run?${new URLSearchParams({ id })}` }, label);
  if (documents.has(id)) return link(label, () => update({ ...DEFAULTS, run: id }));
  return html("span", { title: `Not in this file. Use: runlake view ${id}` }, label);
}
