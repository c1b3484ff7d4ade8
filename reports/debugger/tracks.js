// Bars on a time axis that can be zoomed and panned.

class Axis {
  constructor(redraw) {
    this.redraw = redraw;
  }

  /** The window follows the run, or the opened node, until it is zoomed. */
  settle() {
    const inside = run.nodes.get(state.inside);
    const subject = `${run.id} ${state.inside}`;
    if (subject !== this.subject) Object.assign(this, { subject, window: null });
    const [from, to] = inside?.started_at ? [inside.started_at, inside.ended_at] : [run.startedAt, run.endedAt];
    this.whole = [from, Math.max(to, from + 1)];
    [this.from, this.to] = this.window ?? this.whole;
    return Number.isFinite(from);
  }

  at(time) {
    return (100 * (time - this.from)) / (this.to - this.from);
  }

  move(from, span) {
    const [start, end] = this.whole;
    const left = Math.min(Math.max(from, start), end - span);
    this.window = span < end - start ? [left, left + span] : null;
    this.redraw();
  }

  zoom(factor, about = 0.5) {
    const span = Math.max((this.to - this.from) / factor, 1);
    this.move(this.from + (this.to - this.from - span) * about, span);
  }

  pan(share) {
    this.move(this.from + share * (this.to - this.from), this.to - this.from);
  }

  listenTo(element) {
    const box = () => element.querySelector(".ruler").getBoundingClientRect();
    element.addEventListener("wheel", (event) => {
      if (!(event.ctrlKey || event.metaKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) this.zoom(0.997 ** event.deltaY, (event.clientX - box().left) / box().width);
      else this.pan(event.deltaX / box().width);
    }, { passive: false });
    element.addEventListener("pointermove", (event) => {
      if (event.buttons === 1 && this.window) this.pan(-event.movementX / box().width);
    });
  }

  controls() {
    return zoomControls((factor) => this.zoom(factor), () => this.move(0, Infinity));
  }

  ruler() {
    const steps = [1, 5, 20, 100, 200, 500, ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].map((s) => s * 1000)];
    const wanted = (this.to - this.from) / 7;
    const step = steps.find((it) => it >= wanted) ?? Math.ceil(wanted / 3_600_000) * 3_600_000;
    const first = Math.ceil((this.from - run.startedAt) / step) * step;
    const offsets = Array.from({ length: 8 }, (_, count) => first + count * step);
    return html("div", { class: "ruler" }, offsets.map((offset) =>
      html("span", { style: { left: `${this.at(run.startedAt + offset)}%` } }, `+${duration(offset)}`)));
  }

  span(from, to, attributes, ...children) {
    const [left, right] = [Math.max(this.at(from), -1), Math.min(this.at(to), 101)];
    const style = { left: `${Math.min(left, 99.6)}%`, width: `${right - left}%` };
    return left <= 100 && right >= 0 && html("span", { ...attributes, style }, ...children);
  }

  /** An attempt, a call or the like, as far as it had come. One that has a symbol is drawn as a point. */
  bar(item, symbol) {
    const { tone, sign } = lookOf(item.status);
    const end = Math.max(Math.min(item.ended_at ?? Infinity, now.time), item.started_at);
    const isChosen = state.item === itemKey(item.kind, item.id);
    return this.span(item.started_at, symbol ? item.started_at : end, {
      class: classes("bar-mark", symbol ? "point" : "stretch", tone, isChosen && "chosen"),
      title: joined(itemLabel(item), spaced(item.status), !symbol && duration(end - item.started_at)),
      onclick: () => selectItem(item),
    }, symbol ?? sign);
  }

  track(...marks) {
    return html("div", { class: "track" }, marks, !now.isLive && this.span(now.time, now.time, { class: "cursor" }));
  }
}

function zoomControls(zoom, fit) {
  return html("span", { class: "group" },
    action("−", () => zoom(1 / 1.5), { "aria-label": "Zoom out" }),
    action("+", () => zoom(1.5), { "aria-label": "Zoom in" }),
    action("Fit", fit));
}

function itemLabel(item) {
  if (item.kind === "attempt") return `attempt ${item.attempt ?? 1}${item.iteration == null ? "" : `, pass ${item.iteration + 1}`}`;
  const name = item.name ?? item.idempotency_key ?? (item.to_agent_id ? `to ${item.to_agent_id}` : cut(item.id, 28));
  return `${spaced(item.kind)} ${name}`;
}
