// The side panel: the selected event, item and node, as they stood at the slider's event.

const LONG_FIELDS = ["error", "receipt", "payload", "operation"];
const UNLISTED_FIELDS = new Set(["kind", "node_id", "status", "from_seq", "to_seq", "child_run_id", ...LONG_FIELDS]);

function eventDetails(event) {
  return [
    html("h2", {}, `Event ${event.seq}: ${event.type ?? "untyped"}`),
    html("div", { class: "bar" }, action("Travel here", () => travelTo(event.seq))),
    facts([["Time", instant(event.timestamp)], ...Object.entries(event.details ?? {}).map(([name, value]) => [name, amount(value, "")])]),
    (event.content ?? []).map((it) => html("pre", {}, it.text + (it.is_cut ? "…" : ""))),
  ];
}

function itemDetails(item) {
  return [
    html("h2", {}, capital(itemLabel(item)), " ", statusTag(item.status)),
    facts(fieldsOf(item, Object.keys(item).filter((name) => !UNLISTED_FIELDS.has(name)))),
    LONG_FIELDS.filter((name) => item[name]).map((name) => html("pre", {}, `${name}: ${item[name]}`)),
  ];
}

function nodeDetails(node) {
  const [version, cause] = [versionAt(node.history, now.seq), causeNow(node.id)];
  const family = [...run.family(node)];
  const itemsOf = (nodes) => nodes.flatMap((it) => run.itemsAt(run.itemsOfNode.get(it.id), now.seq));
  const [own, inside] = [itemsOf([node]), itemsOf(family)];
  const flows = run.tables.links.filter((line) => line.scene === "all" && line.kind !== "contains" && !(line.since_seq > now.seq));
  const neighbours = (title, near, far) => listing(title, flows.filter((line) => line[near] === node.id), (line) =>
    [thingCell("node", line[far]), soft(joined(spaced(line.kind), line.condition !== "success" && line.condition))]);
  const itemLine = (item) => [link(itemLabel(item), () => selectItem(item)), statusTag(item.status)];
  return [
    html("h2", {}, node.label, " ", statusNow(node) ? statusTag(statusNow(node)) : soft("does not exist yet")),
    html("div", { class: "bar" },
      family.length > 1 && action("Open", () => openNode(node)),
      !node.batch && action(state.fold.includes(node.id) ? "Expand" : "Collapse", () => foldNode(node)),
      action("Clear", () => selectNode(null))),
    cause && html("p", {}, causeLine(cause)),
    facts([
      ["Id", node.id !== node.label && node.id], ["Kind", node.kind], ["Inside", node.parent_node_id && nodeLink(node.parent_node_id)],
      ["Pass", version?.iteration != null && version.iteration + 1],
      ["Blocked by", version?.blocked_by && version.blocked_by !== node.id && nodeLink(version.blocked_by)],
      ["Join", node.join_mode !== "all" && joined(node.join_mode, node.quorum)], ["Critical", node.is_critical && "★ yes"],
      ...fieldsOf(node, ["started_at", "duration_ms", "queued_ms", "slack_ms", "retries", "retry_limit", "effect_class",
        "model_calls", "tool_calls", "tool_errors", "tokens"]),
    ]),
    listing("Child runs", inside.filter((item) => item.kind === "child_run"), childLine),
    listing(node.batch ? "Edits" : "Contains", (node.batch ?? run.children.get(node.id) ?? []).filter(statusNow), nodeLine),
    listing("Attempts and calls", own.filter((item) => !["child_run", "file_change"].includes(item.kind)), itemLine),
    listing("Files changed", inside.filter((item) => item.kind === "file_change"), itemLine),
    listing("Events", node.events.filter((event) => event.seq <= now.seq), (event) =>
      [link(`#${event.seq} ${event.type}`, () => selectEvent(event)), soft(sinceStart(event))]),
    neighbours("Comes after", "to_node_id", "from_node_id"),
    neighbours("Comes before", "from_node_id", "to_node_id"),
  ];
}

let detailsSubject;

function drawDetails() {
  const [event, item, node] = [run.event(Number(state.event || NaN)), versionAt(run.items.get(state.item), now.seq), selectedNode()];
  const thing = currentView() === VIEWS.get("lenses") && run.lenses.selected();
  const isSummary = !(event || item || node || thing);
  if (!isOutdated(byId("details"), run, isSummary || state)) return;
  const parts = [thing && thingDetails(thing), event && eventDetails(event), item && itemDetails(item), node && nodeDetails(node)].filter(Boolean);
  fill(byId("details"), (parts.length ? parts : [runSummary()]).map((part) => html("section", {}, part)));
  const subject = [run.id, state.event, state.item, state.node].join();
  if (subject !== detailsSubject) byId("details").scrollTop = 0;
  detailsSubject = subject;
}
