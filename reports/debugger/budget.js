// The heatmap: what each node and the run used, against the caps in the log.

const MEASURES = { tokens: "Tokens", cost_usd: "Cost", turns: "Turns", wall_ms: "Time", spawn_count: "Agents started" };
const BANDS = { low: ["good", "▁"], medium: ["info", "▄"], high: ["warn", "▆"], exhausted: ["bad", "█"] };

function heatCell(usage, measure) {
  if (!usage) return soft("–");
  const [tone, sign] = BANDS[usage.band] ?? ["plain", ""];
  const short = (value) => (measure === "tokens" && value != null ? compact(value) : amount(value, measure));
  const [used, cap] = [short(usage.used), short(usage.cap)];
  const text = cap == null ? used : `${used ?? "–"} of ${cap}`;
  return html("div", {
    class: classes("heat", tone, usage.band && "capped"), "data-band": usage.band, title: joined(amount(usage.used, measure), usage.band),
    style: { "--share": Math.min(usage.share ?? usage.of_largest ?? 0, 1) },
  }, html("span", {}, text), usage.share != null && html("b", {}, `${sign} ${percent(usage.share)}`));
}

class Budget {
  constructor() {
    this.totals = html("div", { class: "totals" });
    this.legend = html("div", { class: "legend" });
    this.list = new Rows("Usage by node", {
      cells: (node) => [outlineCell(node, this.depths), ...this.measures.map((it) => heatCell(run.usageOf(node.id, it, now.seq), it))],
      choose: (node) => selectNode(node.id), marks: nodeMarks,
    });
    this.element = html("div", { class: "view" }, this.totals, this.list.element, this.legend);
  }

  draw() {
    const ofNodes = run.tables.usage.filter((row) => row.node_id != null);
    this.measures = Object.keys(MEASURES).filter((measure) => ofNodes.some((row) => row.measure === measure));
    fill(this.totals, Object.entries(MEASURES).map(([measure, title]) => {
      const usage = run.usageOf(null, measure, now.seq);
      return usage && html("div", {}, soft(`${title}, whole run`), heatCell(usage, measure));
    }));
    const missing = ["tokens", "cost_usd"].filter((it) => !run.tables.usage.some((row) => row.measure === it && row.used != null));
    fill(this.legend, joined(
      missing.length > 0 && `This log records no ${missing.map((it) => MEASURES[it].toLowerCase()).join(" and no ")}`,
      ofNodes.some((row) => row.cap != null) ? "Of the cap, over all attempts: ▁ under 50%, ▄ under 80%, ▆ under 100%, █ exhausted"
        : "This log sets no caps on nodes",
      "grey: no cap, drawn against the largest node"));
    const { nodes, depths, selected } = outline();
    this.depths = depths;
    const heat = (node) => most(this.measures.map((measure) => run.usageOf(node.id, measure, run.headSeq)?.share));
    if (isOutdated(this.element, run)) this.heats = new Map(run.plainNodes.map((node) => [node, heat(node)]));
    if (ofNodes.some((row) => row.cap != null)) nodes.sort((a, b) => this.heats.get(b) - this.heats.get(a) || 0);
    const isCapped = (measure) => ofNodes.some((row) => row.measure === measure && row.cap != null);
    this.list.show(this.measures.length ? nodes : [], {
      columns: `minmax(8rem, 12rem) ${this.measures.map((it) => (isCapped(it) ? "2fr" : "1fr")).join(" ")}`, selected,
      headings: ["Node", ...this.measures.map((measure) => MEASURES[measure])],
      empty: this.measures.length ? "No node is here yet, or the filters hide them all." : "This log records no usage for any node.",
    });
  }
}
