// One row per node, with a bar for each attempt and a whisker for its slack.

class Timeline {
  constructor() {
    this.axis = new Axis(() => this.draw());
    this.list = new Rows("Nodes over time", { cells: (node) => this.cells(node), choose: (node) => selectNode(node.id), marks: nodeMarks });
    this.axis.listenTo(this.list.element);
    const tools = html("div", { class: "bar" }, this.axis.controls(), soft("Ctrl and the wheel zoom; drag to pan."));
    this.legend = html("div", { class: "legend" });
    this.element = html("div", { class: "view" }, tools, this.list.element, this.legend);
    this.zoom = (factor) => this.axis.zoom(factor);
    this.fit = () => this.axis.move(0, Infinity);
  }

  draw() {
    const hasTimes = this.axis.settle();
    const { nodes, depths, selected } = outline();
    this.depths = depths;
    if (isOutdated(this.legend, run)) {
      fill(this.legend, joined("A bar per attempt", "★ critical path of the whole run", run.hasSlack ? "dotted: slack" : NO_SLACK));
    }
    if (!run.plainNodes.some((node) => node.members)) nodes.sort((a, b) => (a.started_at ?? Infinity) - (b.started_at ?? Infinity) || 0);
    this.list.show(hasTimes ? nodes : [], {
      columns: "minmax(8rem, 14rem) 4.5rem 5.5rem 1fr", headings: ["Node", "Took", "Slack", hasTimes && this.axis.ruler()], selected,
      empty: hasTimes ? "No node is here yet, or the filters hide them all." : "This log records no times.",
    });
  }

  cells(node) {
    const items = run.itemsAt(run.itemsOfNode.get(node.id), now.seq);
    const ofKinds = (...kinds) => items.filter((item) => kinds.includes(item.kind));
    const bars = [ofKinds("attempt"), ofKinds("model_call", "tool_call", "child_run")].find((it) => it.length) ?? [];
    const hasEnded = node.ended_at <= now.time;
    const extent = node.started_at <= now.time &&
      this.axis.span(node.started_at, Math.min(node.ended_at, now.time), { class: `extent ${lookOf(statusNow(node)).tone}` });
    const slack = hasEnded && node.slack_ms > 0 && this.axis.span(node.ended_at, node.ended_at + node.slack_ms, { class: "slack" });
    return [
      outlineCell(node, this.depths), hasEnded && duration(node.duration_ms),
      node.is_critical ? "★ critical" : hasEnded && duration(node.slack_ms),
      this.axis.track(extent, slack, bars.map((item) => this.axis.bar(item))),
    ];
  }
}
