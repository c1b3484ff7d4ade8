// The side panel's parts, and the summary of the run that it shows while nothing is selected.

const MOST_LISTED = 60;

function facts(entries) {
  const known = entries.filter(([, value]) => value != null && value !== false && value !== "");
  return known.length > 0 && html("dl", {}, known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

const fieldsOf = (row, names) => names.map((name) => [fieldTitle(name), amount(row[name], name)]);

function listing(title, rows, line, limit = MOST_LISTED) {
  if (!rows.length) return null;
  const entries = rows.slice(0, limit).map((row) => html("li", {}, line(row).map((part) => html("span", {}, part))));
  const rest = rows.length > limit && html("li", {}, soft(`and ${number(rows.length - limit)} more`));
  return [html("h3", {}, title), html("ul", { "aria-label": title }, entries, rest)];
}

const nodeLine = (node) => [thingCell("node", node.id), soft(duration(node.duration_ms))];
const timedLine = (node) => [nodeLink(node.id), soft(duration(node.duration_ms))];

function childLine(child) {
  const name = child.child_run_id ? runLink(child.child_run_id, cut(child.child_run_id, 22)) : [child.id, soft(" (its log is not loaded)")];
  return [name, statusTag(child.status)];
}

function causeLine(cause) {
  const steps = cause.members ? [...cause.chain, cause.chain.at(-cause.members.length)] : cause.chain;
  const firstChild = steps.findIndex((id) => id.startsWith("run:") && !run.nodes.has(id));
  const step = (id, place) => {
    if (firstChild < 0 || place < firstChild) return nodeLink(id);
    return id.startsWith("run:") ? runLink(id.slice(4), `run ${cut(id.slice(4), 20)}`) : id;
  };
  const shown = steps.map(step).map((it, place) => [place > 0 && " → ", it]);
  if (shown.length > 9) shown.splice(4, shown.length - 8, " → …");
  return html("span", { class: "cause" },
    html("b", {}, `${cause.kind === "running" ? "" : "⚑ "}${causeWords(cause.root_kind, cause.root_detail)}`), shown.length > 0 && ": ", shown,
    cause.since_seq != null && [soft(" since "), link(`#${cause.since_seq}`, () => travelTo(cause.since_seq))]);
}

function runSummary() {
  const nodes = run.plainNodes;
  const hasModels = nodes.some((node) => node.model_calls);
  const steps = nodes.filter((node) => (hasModels ? run.itemsOfNode.get(node.id)?.some(([it]) => it.kind === "model_call") : !node.members));
  const slowest = steps.filter((node) => node.duration_ms > 0).sort((a, b) => b.duration_ms - a.duration_ms).slice(0, 5);
  const path = nodes.filter((node) => node.path_position).sort((a, b) => a.path_position - b.path_position);
  const atHead = (kind) => run.itemsAt(run.itemsOfKind.get(kind), run.headSeq);
  const files = [...grouped(atHead("file_change"), (change) => change.name ?? "(outside the workspace)")];
  const totals = ["total_tokens", "total_cost_usd"].filter((name) => run.facts[name] !== run.facts[name.slice(6)]);
  return [
    html("h2", {}, "Summary of the whole run"),
    facts([
      ["Nodes", [...grouped(nodes, (node) => node.kind)].map(([kind, members]) => `${kind}\u00a0${number(members.length)}`).join(", ")],
      ["Parent run", run.facts.parent_run_id && runLink(run.facts.parent_run_id)],
      ...fieldsOf(run.facts, ["started_at", "suite", "batch", "case_id", "seed"]),
      ["Took", duration(run.facts.wall_ms)], ["Critical path", duration(run.facts.observed_path_ms)],
      ["Model calls", amount(run.facts.llm_calls, "")],
      ...fieldsOf(run.facts, ["queued_ms", "retries", "tool_calls", "tool_errors", "tests_failed", "tokens", "input_tokens",
        "cached_input_tokens", "output_tokens", "cost_usd", ...totals]),
    ]),
    listing("Failed", nodes.filter((node) => lookOf(run.statusOf(node, run.headSeq)).sign === "✕"), timedLine, 10),
    listing("Retried", nodes.filter((node) => node.retries > 0 && !node.members), (node) => [nodeLink(node.id), soft(`↻${node.retries}`)], 10),
    listing("Child runs", atHead("child_run"), childLine),
    listing("Slowest steps", slowest, timedLine),
    listing("Most used tools", run.tables.tools, (it) => [it.tool, soft(joined(counted(it.calls, "call"), it.errors && `${it.errors} failed`))], 5),
    listing("Files changed", files, ([name, changes]) => [link(name, () => selectItem(changes[0])), soft(counted(changes.length, "change"))]),
    listing("Critical path", path, timedLine),
    note(run.tables.with_content ? "This page holds content from the log." : "Content and error texts are left out. --include-content adds them."),
    note(`Keys: 1–${availableViews().size} views · / search · [ ] step · { } step to a change · L live · arrows move · Enter open · C collapse · + − 0 zoom · Esc clear`),
  ];
}
