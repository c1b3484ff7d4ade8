// The trace overlay: attempts with their leases, artifacts and effects on one axis, and a table of each kind of thing.

const TRACE_TABLES = new Map([
  ["attempt", { title: "Attempts", fields: ["agent_id", "fence"] }],
  ["lease", { title: "Leases", of: "attempt", fields: ["lease_id", "fence", "expires_at"] }],
  ["artifact", { title: "Artifacts", fields: ["digest", "consumer_node_ids"] }],
  ["effect", { title: "Effects", fields: [] }],
  ["message", { title: "Messages", fields: ["deliveries"] }],
  ["handoff", { title: "Handoffs", fields: [] }],
  ["human_task", { title: "Questions", fields: ["decision"] }],
  ["agent", { title: "Agents", fields: ["capacity"] }],
  ["model_call", { title: "Model calls", fields: ["input_tokens", "output_tokens"] }],
  ["tool_call", { title: "Tool calls", fields: ["exit_code"] }],
  ["file_change", { title: "Files", fields: [] }],
  ["child_run", { title: "Child runs", fields: [] }],
]);
const SYMBOLS = new Map([["artifact", "◆"], ["effect", "●"], ["message", "▹"], ["handoff", "⇄"], ["human_task", "?"], ["file_change", "◆"]]);
const fieldTitle = (name) => capital(spaced(name.replace(/_(at|ms|usd|id)$/, "").replace(/_ids$/, "s")));

class Trace {
  constructor() {
    this.axis = new Axis(() => this.draw());
    this.list = new Rows("Trace", { cells: (item) => this.cells(item), choose: selectItem, marks: (item) =>
      classes(now.changed.items.has(item) && "changed", item.node_id === state.node && "related") });
    this.axis.listenTo(this.list.element);
    [this.tools, this.legend] = [html("div", { class: "bar" }), html("div", { class: "legend" })];
    this.element = html("div", { class: "view" }, this.tools, this.list.element, this.legend);
    this.zoom = (factor) => this.axis.zoom(factor);
    this.fit = () => this.axis.move(0, Infinity);
  }

  histories(name) {
    const all = run.itemsOfKind.get(TRACE_TABLES.get(name).of ?? name) ?? [];
    return name === "lease" ? all.filter(([attempt]) => attempt.lease_id) : all;
  }

  draw() {
    this.hasTimes = this.axis.settle();
    const held = [...TRACE_TABLES.keys()].filter((name) => this.histories(name).length);
    const name = held.includes(state.trace) ? state.trace : held[0] ?? "attempt";
    const lacking = ["attempt", "lease", "artifact", "effect"].filter((it) => !held.includes(it));
    const within = this.isNarrowed && selectedNode() ? selectedNode() : run.nodes.get(state.inside);
    const family = within && run.family(within);
    const isShown = (item) => {
      const node = run.nodes.get(item.node_id);
      const text = [item.id, item.name, item.agent_id, item.status, node?.text].join(" ").toLowerCase();
      return (!family || family.has(node)) && !state.hide.includes(node?.kind) && matches(text);
    };
    const items = run.itemsAt(this.histories(name), now.seq).filter(isShown);
    this.fields = TRACE_TABLES.get(name).fields.filter((field) => this.histories(name).some((it) => field in it.at(-1)));
    fill(this.tools,
      html("span", { class: "group" }, held.map((it) =>
        toggle(`${TRACE_TABLES.get(it).title} ${this.histories(it).length}`, it === name, () => update({ trace: it })))),
      toggle("Selected node only", Boolean(this.isNarrowed), () => {
        this.isNarrowed = !this.isNarrowed;
        this.draw();
      }), this.axis.controls());
    fill(this.legend, joined(held.includes("lease") && "Line under a bar: its lease",
      ...[...SYMBOLS].filter(([kind]) => held.includes(kind)).map(([kind, symbol]) => `${symbol} ${spaced(kind)}`),
      lacking.length > 0 && `This log records no ${lacking.map((it) => `${it}s`).join(", no ")}`));
    const selected = items.find((item) => itemKey(item.kind, item.id) === state.item);
    this.list.show(items, {
      columns: `minmax(6rem, 10rem) minmax(6rem, ${["attempt", "lease"].includes(name) ? 7 : 14}rem) 6.5rem ${"minmax(3rem, 5.5rem) ".repeat(this.fields.length)} minmax(8rem, 1fr)`,
      headings: ["Node", "What", "Status", ...this.fields.map(fieldTitle), this.hasTimes && this.axis.ruler()],
      selected, inSight: selected ?? items.find((item) => item.node_id === state.node),
      empty: held.length ? "None yet, or the filters hide them all." : "This log records no attempts or calls.",
    });
  }

  cells(item) {
    const siblings = item.kind === "attempt" ? run.itemsAt(run.itemsOfNode.get(item.node_id), now.seq) : [];
    const made = siblings.filter((it) => SYMBOLS.has(it.kind) && (it.attempt_id ?? item.id) === item.id);
    const lease = item.lease_id && this.axis.span(item.started_at, Math.min(item.expires_at, item.ended_at ?? Infinity), { class: "lease" });
    const field = (name) => (name === "expires_at" ? `+${duration(item[name] - run.startedAt)}` : amount(item[name], name));
    return [
      run.nodes.get(item.node_id)?.label ?? "–", itemLabel(item), statusTag(item.status), ...this.fields.map(field),
      this.hasTimes && this.axis.track(lease, this.axis.bar(item), made.map((it) => this.axis.bar(it, SYMBOLS.get(it.kind)))),
    ];
  }
}
