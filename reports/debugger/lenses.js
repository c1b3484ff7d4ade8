// The lenses: the topology's canvas, layouts and keys, over one of a run's further graphs.

const openLens = (thing) => update({ view: "lenses", lens: thing.opens_lens, detail: "expanded" });

class Lenses extends Topology {
  constructor() {
    super("Graph of the lens. Arrow keys move between nodes.");
    this.omissions = html("div", { class: "omissions warn" });
    this.canvas.element.before(this.omissions);
  }

  isAvailable() {
    return run.tables.lenses.length > 0;
  }

  searched() {
    return run.lenses.scene().nodes;
  }

  shapeOf(layout) {
    return [run.id, layout, state.lens, state.detail, ["observed", "derived"].map((sort) => state.off.includes(sort))];
  }

  chosen() {
    return run.lenses.selected((thing) => this.scene.shown.has(thing.id));
  }

  exists(thing) {
    return !(thing.seq > now.seq);
  }

  enter(thing) {
    if (thing.opens_lens) openLens(thing);
  }

  /** The whole lens if its signs can be made out; otherwise its first risk, or its beginning. */
  fitAtFirst() {
    this.canvas.fit();
    if (this.canvas.scale > 0.12 || !this.scene.nodes.length) return;
    this.canvas.fit(0.6);
    this.canvas.reveal(this.placed.points.get((this.scene.nodes.find(riskOf) ?? this.scene.nodes[0]).id));
  }

  build(layout) {
    const scene = (this.scene = run.lenses.scene());
    this.layout = layout;
    this.drawOmissions();
    this.drawTools();
    const { points, bendsOf, isDown } = (this.placed = placeScene(scene, layout, this.canvas.box()));
    this.lines = scene.lines.map((line) => {
      const [from, to] = [points.get(line.from), points.get(line.to)];
      // A derived line bows, so that it never lies on an observed one between the same nodes.
      const d = line.is_derived ? arc(from, to, isDown) : curve(from, to, bendsOf(line), isDown);
      const sort = line.is_derived ? "derived" : "observed";
      return { ...line, base: `line ${sort}`, element: svg("path", { d }, svg("title", {}, `${capital(sort)}: ${linkWords(line)}`)) };
    });
    this.boxes = scene.nodes.map((thing) => {
      const box = { ...this.box(thing, points.get(thing.id)), origin: svg("text", { x: 0, y: -4, class: "origin" }) };
      box.element.append(box.origin);
      return box;
    });
    this.mount(scene.lines.some((line) => line.is_derived));
  }

  drawOmissions() {
    const cuts = [...grouped(this.scene.links, (line) => line.is_derived)].filter(([, lines]) => lines[0].out_of > lines.length)
      .map(([isDerived, lines]) => `${number(lines[0].out_of - lines.length)} of ${number(lines[0].out_of)} ${isDerived ? "derived" : "observed"} edges`);
    fill(this.omissions, cuts.length > 0 && `! This lens leaves out ${cuts.join(" and ")}. Those at a risk are kept first.`);
  }

  drawTools() {
    const { scene } = this;
    if (!isOutdated(this.tools, scene, state.off)) return;
    const group = (label, buttons, kind) => html("span", { class: classes("group", kind), role: "group", "aria-label": label }, buttons);
    const onOff = (name, label) => toggle(label, !state.off.includes(name), () => update({ off: flipped(state.off, name) }));
    const derived = scene.links.filter((line) => line.is_derived).length;
    fill(this.tools,
      group("Lens", run.tables.lenses.map(({ lens, title }) => toggle(capital(title), lens === scene.lens, () => update({ lens }))), "whole"),
      group("Detail", ["summary", "expanded"].map((detail) => toggle(capital(detail), detail === scene.detail, () => update({ detail })))),
      group("Overlays", [onOff("risk", "Risk"), onOff("trust", "Trust")]),
      group("Edges", [onOff("observed", `Observed ${scene.links.length - derived}`), onOff("derived", `Derived ${derived}`)]),
      group("Layout", LAYOUTS.map((name) => toggle(capital(name), name === this.layout, () => update({ layout: name })))),
      zoomControls(this.zoom, this.fit));
    fill(this.legend, !scene.nodes.length ? (scene.links.length ? "The filters hide every edge." : "This lens finds nothing at this detail.") : joined(
      "solid: observed", "dashed: derived by a rule, not observed", !state.off.includes("risk") && "▲ △ ▽ risk",
      !state.off.includes("trust") && "◇ the agent's own word", scene.nodes.some((it) => it.opens_lens) && "double-click opens a group"));
  }

  paint(selected) {
    this.drawTools();
    const [hasRisk, hasTrust] = ["risk", "trust"].map((overlay) => !state.off.includes(overlay));
    for (const box of this.boxes) {
      const { node } = box;
      const look = classes("node thing", (hasRisk && riskOf(node)?.tone) || "plain", hasTrust && isAgentsWord(node) && "asserted",
        !this.exists(node) && "absent", node === selected && "selected", !matches(node.text) && "dim");
      if (look !== box.look) box.element.setAttribute("class", (box.look = look));
      box.standing = [hasRisk, hasTrust];
    }
    this.write();
    for (const line of this.lines) {
      const isAbsent = ![line.from, line.to].every((id) => this.exists(run.lenses.things.get(id)));
      const look = classes(line.base, isAbsent && "absent", [line.from, line.to].includes(selected?.id) && "near");
      if (look !== line.drawn) line.element.setAttribute("class", (line.drawn = look));
    }
  }

  write() {
    for (const box of this.boxes ?? []) {
      if (!box.standing || !this.canvas.shows(box.point) || !isOutdated(box, ...box.standing)) continue;
      const [{ node }, [hasRisk, hasTrust]] = [box, box.standing];
      const [risk, trust] = [hasRisk && riskOf(node), hasTrust && trustWords(node)];
      const isPlain = !node.subtype || node.label.includes(node.subtype);
      const about = node.places?.[0] ?? joined(spaced(node.kind), !isPlain && spaced(node.subtype));
      box.name.textContent = fitted(node.label, BOX.width - 18, "600 12.5px");
      box.detail.textContent = fitted(about, BOX.width - 12, "10.5px");
      box.flag.textContent = risk?.words ?? "";
      box.origin.textContent = trust || "";
      box.distant.textContent = [risk?.sign, hasTrust && isAgentsWord(node) && "◇"].filter(Boolean).join("");
      box.tip.textContent = joined(node.label, about, risk?.words, trust);
    }
  }
}

/** The side panel's part for a node of a lens. */
function thingDetails(thing) {
  const { links } = run.lenses.scene();
  const edges = (title, isDerived) => {
    const near = links.filter((line) => line.is_derived === isDerived && [line.from_node_id, line.to_node_id].includes(thing.id));
    return listing(title, near, (line) => {
      const isOut = line.from_node_id === thing.id;
      const other = run.lenses.things.get(isOut ? line.to_node_id : line.from_node_id);
      return [html("span", {}, isOut ? "→ " : "← ", link(other.label, () => selectNode(other.id)), " ", soft(linkWords(line)))];
    });
  };
  const risk = riskOf(thing);
  return [
    html("h2", {}, thing.label, " ", risk && html("span", { class: `tag ${risk.tone}` }, risk.words)),
    html("div", { class: "bar" }, thing.opens_lens && action("Open", () => openLens(thing)), action("Clear", () => selectNode(null))),
    facts([
      ["Id", thing.id !== thing.label && thing.id], ["Kind", joined(spaced(thing.kind), thing.subtype)], ["Trust", trustWords(thing)],
      ["Event", run.event(thing.seq) && link(`#${thing.seq}`, () => selectEvent(run.event(thing.seq)))],
      ...Object.entries(thing.details ?? {}).map(([name, value]) => [capital(spaced(name)), name.endsWith("id") ? String(value) : amount(value, "")]),
    ]),
    listing("Paths and destinations", thing.places ?? [], (place) => [place]),
    edges("Observed edges", false),
    edges("Derived edges", true),
  ];
}
