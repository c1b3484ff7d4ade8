// Time travel: the slider, and a line on what its event changed.

function stepBy(count) {
  const place = run.placeOfSeq.get(now.seq) + count;
  if (place >= 0) travelTo(run.events[place]?.seq);
}

function stepToChange(direction) {
  const seqs = run.tables.node_history.map((version) => version.from_seq);
  const seq = direction > 0 ? seqs.find((it) => it > now.seq) : seqs.findLast((it) => it < now.seq);
  if (seq != null || direction > 0) travelTo(seq);
}

function drawSlider() {
  const [slider, event] = [byId("slider"), run.event(now.seq)];
  slider.max = Math.max(run.events.length - 1, 0);
  slider.value = run.placeOfSeq.get(now.seq) ?? 0;
  slider.setAttribute("aria-valuetext", `Event ${now.seq} of ${run.headSeq}`);
  byId("to-live").setAttribute("aria-pressed", now.isLive);
  const nodes = [...now.changed.nodes.values()].filter(({ node }) => !node.batch);
  const changes = [
    ...nodes.slice(0, 3).map(({ node, was, is }) => `${node.label}: ${spaced(was ?? "new")} → ${spaced(is ?? "removed")}`),
    ...[...now.changed.items].slice(0, 3).map((item) => `${itemLabel(item)}: ${spaced(item.status)}`),
  ].slice(0, 3);
  const rest = nodes.length + now.changed.items.size - changes.length;
  const text = changes.length ? `Δ ${joined(...changes, rest > 0 && `${number(rest)} more`)}` : !now.isLive && "No node or item changed";
  byId("moment").title = text || "";
  fill(byId("moment"), html("b", {}, `Event ${now.seq} of ${run.headSeq}`), " ", event && soft(joined(sinceStart(event), event.type)), " ", text);
}

function wireSlider() {
  byId("slider").addEventListener("input", ({ target }) => travelTo(run.events[target.valueAsNumber]?.seq));
  byId("earlier").addEventListener("click", () => stepBy(-1));
  byId("later").addEventListener("click", () => stepBy(1));
  byId("to-live").addEventListener("click", () => travelTo(null));
}
