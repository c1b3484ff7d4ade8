// The graph. It is built when its shape changes; a step in time or a selection only repaints the nodes that differ.

/** What a container did, or how long a node took and could have taken. */
function nodeSummary(node) {
  const slack = node.slack_ms > 0 && `slack ${duration(node.slack_ms)}`;
  if (!node.steps) return joined(duration(node.duration_ms), slack);
  return joined(counted(node.steps, "step"), counted(node.tool_calls ?? 0, "tool"), node.tokens && `${compact(node.tokens)} tok`);
}

const troubles = (node) => [node.retries > 0 && `↻${node.retries}`, node.members > 0 && node.tool_errors > 0 && `✕${node.tool_errors}`];

const textRuler = html("canvas").getContext("2d");

/** Text cut to a width in pixels, since SVG has no ellipsis. */
function fitted(text, width, font) {
  textRuler.font = `${font} system-ui, sans-serif`;
  const share = width / textRuler.measureText(text).width;
  return share >= 1 ? text : cut(text, Math.max(Math.floor(text.length * share) - 1, 2));
}

/** The cause of the selected node's standing, else of the run's, once it has come about. */
function causeNow(nodeId) {
  const cause = run.causes.get(nodeId ?? null);
  return cause?.since_seq > now.seq ? undefined : cause;
}

class Topology {
  constructor(label = "Graph of the run. Arrow keys move between nodes.") {
    this.canvas = new Canvas(label, () => selectNode(null), () => this.write());
    this.canvas.element.addEventListener("keydown", (event) => this.onKey(event));
    this.tools = html("div", { class: "bar" });
    this.legend = html("div", { class: "legend" });
    this.element = html("div", { class: "view" }, this.tools, this.canvas.element, this.legend);
    this.zoom = (factor) => this.canvas.zoom(factor);
    this.fit = () => this.canvas.fit();
  }

  draw() {
    const layout = LAYOUTS.includes(state.layout) ? state.layout : LAYOUTS[0];
    const shape = JSON.stringify(this.shapeOf(layout));
    if (shape !== this.shape || run !== this.run) this.build(layout);
    if (shape !== this.shape) this.fitAtFirst();
    Object.assign(this, { shape, run });
    const selected = this.chosen();
    this.paint(selected);
    const found = state.q && this.scene.nodes.find((node) => matches(node.text));
    const target = (state.q !== this.query && found) || (selected?.id !== this.selected?.id && selected);
    if (target) this.canvas.reveal(this.placed.points.get(target.id));
    Object.assign(this, { selected, query: state.q });
  }

  shapeOf(layout) {
    return [run.id, layout, state.scene, state.inside, state.hide, state.fold];
  }

  chosen() {
    return standIn(selectedNode(), (node) => this.scene.shown.has(node.id));
  }

  exists(node) {
    return statusNow(node);
  }

  /** The whole graph if its shape can be made out; otherwise its root cause, or its beginning. */
  fitAtFirst() {
    this.canvas.fit();
    const { scale, bounds } = this.canvas;
    const isThread = Math.min(bounds.width, bounds.height) * scale < 60;
    if (scale > 0.1 || !(isThread || causeNow(null))) return;
    this.canvas.fit(0.6);
    const start = run.nodes.get(causeNow(null)?.cause_node_id);
    const first = standIn(start, (node) => this.scene.shown.has(node.id)) ?? this.scene.nodes[0];
    if (first) this.canvas.reveal(this.placed.points.get(first.id));
  }

  build(layout) {
    const scene = (this.scene = visibleScene());
    const kinds = new Set(scene.lines.map((line) => line.kind));
    fill(this.tools,
      html("span", { class: "group" }, LAYOUTS.map((name) => toggle(capital(name), name === layout, () => update({ layout: name })))),
      run.tables.scenes.key && html("span", { class: "group" }, ["key", "all"].map((name) =>
        toggle(`${capital(name)} nodes`, name === scene.name, () => update({ scene: name, inside: "" })))),
      zoomControls(this.zoom, this.fit));
    fill(this.legend, !scene.nodes.length ? (run.nodes.size ? "The filters hide every node." : "This log records no nodes.") : joined(
      scene.nodes.some((node) => node.is_critical) ? "★ critical path of the whole run" : "No critical path: no timed work here",
      !run.hasSlack && NO_SLACK, run.causes.size > 0 && "⚑ root cause", "Δ changed", "↻ retries", kinds.has("then") && "dashed: what began next",
      kinds.has("contains") && "dotted: contains", layout === "timeline" && "long pauses are shortened",
      run.plainNodes.some((node) => node.members) ? "double-click opens a node" : "double-click collapses"));
    const { points, bendsOf, isDown } = (this.placed = placeScene(scene, layout, this.canvas.box()));
    this.lines = scene.lines.map((line) => {
      const [from, to] = [points.get(line.from), points.get(line.to)];
      const isAside = line.kind === "loop" || line.kind === "waits_for";
      const isPlain = line.kind !== "compensation" && [undefined, "success", "always"].includes(line.condition);
      const element = svg("path", { d: isAside ? arc(from, to, isDown) : curve(from, to, bendsOf(line), isDown), "data-kind": line.kind },
        svg("title", {}, joined(spaced(line.kind), line.condition && `on ${line.condition}`)));
      return { ...line, element, base: classes("line", line.is_critical && !line.isMoved && "critical", !isPlain && "conditional") };
    });
    this.boxes = scene.nodes.map((node) => this.box(node, points.get(node.id)));
    this.mount(kinds.has("loop") || kinds.has("waits_for"));
  }

  mount(hasArcs) {
    const { points } = this.placed;
    fill(this.canvas.layer, this.lines.map((it) => it.element), this.boxes.map((it) => it.element));
    const [xs, ys] = ["x", "y"].map((axis) => (points.size ? [...points.values()].map((point) => point[axis]) : [0]));
    const [width, height] = [BOX.width + (hasArcs ? 120 : 0), BOX.height + 16];
    this.canvas.bounds = {
      left: least(xs) - width / 2, top: least(ys) - height / 2, width: most(xs) - least(xs) + width, height: most(ys) - least(ys) + height,
    };
  }

  box(node, { x, y }) {
    const [name, detail] = [svg("text", { x: 8, y: 18, class: "name" }), svg("text", { x: 8, y: 35 })];
    const [flag, tip] = [svg("text", { x: BOX.width, y: -4, class: "flag" }), svg("title")];
    const marks = svg("text", { x: BOX.width - 6, y: 18, class: "marks" });
    const distant = svg("text", { x: BOX.width / 2, y: 37, class: "distant" });
    const element = svg("g", {
      transform: `translate(${x - BOX.width / 2} ${y - BOX.height / 2})`, "data-node": node.id,
      onclick: () => selectNode(node.id), ondblclick: () => this.enter(node),
    }, svg("rect", { ...BOX, rx: 6 }), name, marks, detail, distant, flag, tip);
    return { node, point: { x, y }, element, name, marks, detail, distant, flag, tip };
  }

  enter(node) {
    if (node.members || node.batch) openNode(node);
    else foldNode(node);
  }

  paint(selected) {
    const cause = causeNow(selected?.id);
    const isBlamed = cause && cause.kind !== "running";
    const shownAs = (id) => standIn(run.nodes.get(id), (node) => this.scene.shown.has(node.id))?.id;
    const roots = new Set(isBlamed ? (cause.members ?? [cause.cause_node_id]).map(shownAs) : []);
    const chain = new Set(isBlamed ? cause.chain : []);
    const absent = new Set();
    for (const box of this.boxes) {
      const { node } = box;
      const status = statusNow(node);
      const { tone } = lookOf(status);
      const isChanged = now.changed.nodes.has(node.id);
      if (!status) absent.add(node.id);
      const look = classes("node", tone, !status && "absent", node.is_critical && "critical", node === selected && "selected",
        isChanged && "changed", roots.has(node.id) && "root", !matches(node.text) && "dim");
      // Figures are those of the whole run, so they wait until the node stands as it does at the head.
      const isSettled = status === run.statusOf(node, run.headSeq) && !(node.ended_at > now.time);
      if (look !== box.look) box.element.setAttribute("class", (box.look = look));
      box.standing = [status, isSettled, isChanged, roots.has(node.id)];
    }
    this.write();
    for (const line of this.lines) {
      const isAbsent = line.since_seq > now.seq || absent.has(line.from) || absent.has(line.to);
      const isNear = line.from === selected?.id || line.to === selected?.id;
      const look = classes(line.base, isAbsent && "absent", isNear && "near", chain.has(line.from) && chain.has(line.to) && "blame");
      if (look !== line.drawn) line.element.setAttribute("class", (line.drawn = look));
    }
  }

  /** Text is what costs in a large graph, so only the nodes in sight get theirs. */
  write() {
    for (const box of this.boxes ?? []) {
      if (!box.standing || !this.canvas.shows(box.point) || !isOutdated(box, ...box.standing)) continue;
      const [{ node }, [status, isSettled, isChanged, isRoot]] = [box, box.standing];
      const { sign } = lookOf(status);
      const figures = isSettled && nodeSummary(node);
      const text = joined(status !== "succeeded" && !(node.steps && figures) && spaced(status), figures) || spaced(status);
      const marks = [...(figures ? troubles(node) : []), node.is_critical && "★"].filter(Boolean).join(" ");
      const folded = this.scene.folded.get(node.id)?.length;
      box.name.textContent = fitted(`${sign} ${node.label}`, BOX.width - 18 - 9 * marks.length, "600 12.5px");
      box.marks.textContent = marks;
      box.detail.textContent = fitted(text, BOX.width - 12, "10.5px");
      box.distant.textContent = [sign, node.is_critical && "★", isChanged && "Δ", isRoot && "⚑"].filter(Boolean).join("");
      box.flag.textContent = joined(isChanged && "Δ", isRoot && "⚑ root cause", folded && `+${folded} collapsed`);
      box.tip.textContent = joined(node.label, node.kind, spaced(status), figures);
    }
  }

  onKey(event) {
    const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.key === "Enter" && this.selected) this.enter(this.selected);
    if (!direction) return;
    event.preventDefault();
    const [dx, dy] = direction;
    if (event.shiftKey) return this.canvas.place(this.canvas.x - dx * 80, this.canvas.y - dy * 80, this.canvas.scale);
    const here = this.placed.points.get(this.selected?.id);
    const cost = (node) => {
      const { x, y } = this.placed.points.get(node.id);
      const [ahead, aside] = [(x - here.x) * dx + (y - here.y) * dy, Math.abs((x - here.x) * dy + (y - here.y) * dx)];
      return ahead > 0 ? ahead + 2 * aside : Infinity;
    };
    const nodes = this.scene.nodes.filter(this.exists);
    const next = here ? nodes.filter((node) => cost(node) < Infinity).sort((a, b) => cost(a) - cost(b))[0] : nodes[0];
    if (next) selectNode(next.id);
  }
}
