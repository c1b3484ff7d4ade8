// The log's events. Choosing one selects its node, and a selected node marks its events.

const sinceStart = (event) => (event.timestamp == null ? "–" : `+${duration(event.timestamp - run.startedAt)}`);
const eventFamily = (event) => String(event.type).split(/[./]/)[0];
const eventNodes = (event) => (event.node_ids ?? []).slice(0, 4).map((id) => run.nodes.get(id).label).join(", ");
const eventFacts = (event) => Object.entries(event.details ?? {}).map(([name, value]) => `${name} ${cut(amount(value, "") ?? "", 18)}`).join(" · ");
const eventText = (event) => (event.text ??= `${event.type} ${eventNodes(event)} ${JSON.stringify(event.details ?? "")}`.toLowerCase());

class EventList {
  constructor() {
    this.types = html("select", { "aria-label": "Type of event", onchange: () => update({ type: this.types.value }) });
    this.list = new Rows("Events", {
      cells: (event) => [`#${event.seq}`, sinceStart(event), event.type, eventNodes(event), soft(eventFacts(event))],
      choose: selectEvent,
      marks: (event) => classes(event.seq > now.seq && "future", !now.isLive && event.seq === now.seq && "changed", this.related.has(event) && "related"),
    });
    byId("events").append(this.list.element);
  }

  draw() {
    if (this.run !== run) {
      const families = [...grouped(run.events, eventFamily)].sort(([a], [b]) => a.localeCompare(b));
      fill(this.types, html("option", { value: "" }, `All types (${number(run.events.length)})`),
        families.map(([name, events]) => html("option", { value: name }, `${name} (${number(events.length)})`)));
    }
    this.run = run;
    this.types.value = state.type;
    const own = selectedNode()?.events ?? [];
    this.related = new Set(own);
    const events = run.events.filter((event) => (!state.type || eventFamily(event) === state.type) && (!state.q || matches(eventText(event))));
    const selected = run.event(Number(state.event || NaN));
    this.list.show(events, {
      columns: "4rem 5rem 13rem minmax(6rem, 14rem) 1fr", headings: ["Event", "Time", this.types, "Node", "Details"],
      selected, inSight: selected ?? (now.isLive && own[0] ? own[0] : run.event(now.seq)),
      empty: run.events.length ? "No event matches." : "This log records no events.",
    });
  }
}
