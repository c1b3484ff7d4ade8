// How statuses, amounts and causes are worded. A colour always has a sign or a word beside it.

const LOOKS = new Map([
  ["good", "✓", "succeeded ok completed committed processed decided recorded read created modified deleted"],
  ["bad", "✕", "failed error timed_out deadlocked budget_exhausted blocked dead_letter"],
  ["bad", "↳", "upstream_failed"],
  ["warn", "!", "partial unknown reconciliation_required expired interrupted"],
  ["warn", "‖", "waiting waiting_human waiting_input waiting_external open claimed offered"],
  ["info", "▶", "running retrying started starting busy accepted admitted delivered"],
  ["plain", "⊘", "cancelled skipped rejected revoked compensated"],
].flatMap(([tone, sign, statuses]) => statuses.split(" ").map((status) => [status, { tone, sign }])));

const CAUSES = new Map(Object.entries({
  failed_attempt: "An attempt failed",
  expired_lease: "A lease ran out",
  wait_cycle: "Nodes wait for each other",
  unknown_effect: "An effect's outcome is unknown",
  unknown_attempt: "An attempt's outcome is unknown",
  human_task: "A question to a person",
  handoff: "A handoff is under way",
  pending_message: "A message is not processed",
  loop_limit: "A loop reached its limit",
  child_run: "A child run did not succeed",
  running: "Still running",
}));

const NO_SLACK = "slack is not available for this run";

const lookOf = (status) => LOOKS.get(status) ?? { tone: "plain", sign: "○" };
const spaced = (name) => String(name).replaceAll("_", " ");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const number = new Intl.NumberFormat("en-US").format;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (count, noun) => `${number(count)} ${count === 1 ? noun : noun.replace(/([^ae])y$/, "$1ie") + "s"}`;
const percent = (share) => `${Math.round(share * 100)}%`;
const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const instant = (time) => (time == null ? null : new Date(time).toISOString().replace("T", " ").replace("Z", " UTC"));
const causeWords = (kind, detail) => (CAUSES.get(kind) ?? capital(spaced(kind))) + (detail ? ` (${spaced(detail)})` : "");

function duration(ms) {
  if (ms == null) return null;
  const units = [["ms", 1, 1000], ["s", 1000, 120], ["min", 60_000, 120], ["h", 3_600_000, Infinity]];
  const [unit, size] = units.find(([, size, limit]) => Math.abs(ms) < size * limit);
  return `${number(Number((ms / size).toPrecision(3)))} ${unit}`;
}

/** A value in the unit that its name gives. */
function amount(value, name) {
  if (value == null) return null;
  if (name.endsWith("_at")) return instant(value);
  if (name.endsWith("_ms")) return duration(value);
  if (name.endsWith("_usd")) return `$${number(Number(value.toPrecision(3)))}`;
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? number(value) : typeof value === "object" ? JSON.stringify(value) : value;
}

function statusTag(status = "unknown") {
  const { tone, sign } = lookOf(status);
  return html("span", { class: `tag ${tone}` }, `${sign} ${spaced(status)}`);
}
