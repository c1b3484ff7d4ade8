// A list that draws only the rows in sight, so its cost does not grow with the run.

const ROW_HEIGHT = 26;

class Rows {
  constructor(label, { cells, choose, marks }) {
    Object.assign(this, { cells, choose, marks, rows: [], top: 0, height: 0 });
    this.head = html("div", { class: "row head" });
    this.body = html("div", { class: "rows-body" });
    this.scroller = html("div", {
      class: "rows-scroller", tabindex: 0, role: "group", "aria-label": label,
      onscroll: () => this.measure(), onkeydown: (event) => this.onKey(event),
    }, this.body);
    this.element = html("div", { class: "rows" }, this.head, this.scroller);
    new ResizeObserver(() => this.measure()).observe(this.scroller);
  }

  /** Asking for these makes the browser lay out the page, so they are kept between scrolls and resizes. */
  measure() {
    const { scrollTop: top, clientHeight: height } = this.scroller;
    if (top === this.top && height === this.height) return;
    Object.assign(this, { top, height });
    this.paint();
  }

  /** `inSight` is scrolled to whenever it is another row than last time. */
  show(rows, { columns, headings, selected, inSight = selected, empty }) {
    Object.assign(this, { rows, selected, empty });
    this.element.style.setProperty("--columns", columns);
    if (isOutdated(this.head, columns, headings.length, ...headings)) fill(this.head, headings.map((it) => html("div", {}, it)));
    this.body.style.height = rows.length ? `${rows.length * ROW_HEIGHT}px` : "";
    if (inSight !== this.inSight) this.scrollTo(rows.indexOf((this.inSight = inSight)));
    this.paint();
  }

  scrollTo(place) {
    const top = place * ROW_HEIGHT;
    if (place < 0 || (top >= this.top && top + ROW_HEIGHT <= this.top + this.height)) return;
    this.scroller.scrollTop = top - this.scroller.clientHeight / 2;
    this.top = this.scroller.scrollTop;
  }

  paint() {
    if (!this.element.isConnected) return;
    const first = Math.max(Math.floor(this.top / ROW_HEIGHT) - 1, 0);
    const inSight = this.rows.slice(first, first + Math.ceil(this.height / ROW_HEIGHT) + 3);
    const drawn = inSight.map((row, offset) => html("div", {
      class: classes("row", row === this.selected && "selected", this.marks?.(row)),
      "aria-current": row === this.selected && "true",
      style: { top: `${(first + offset) * ROW_HEIGHT}px` },
      onclick: (event) => event.target.closest("button, a, .bar-mark") || this.choose(row),
    }, this.cells(row).map((cell) => html("div", { title: typeof cell === "string" && cell }, cell))));
    fill(this.body, this.rows.length ? drawn : note(this.empty));
  }

  onKey(event) {
    const place = this.rows.indexOf(this.selected);
    const next = { ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: this.rows.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    if (this.rows[next]) this.choose(this.rows[next]);
  }
}

/** The nodes that the list views show, each under its container, and how deep each is. */
function outline() {
  const top = run.nodes.get(state.inside);
  const ordered = new Set();
  const roots = top ? [top] : [...run.plainNodes.filter((it) => !run.nodes.has(it.parent_node_id)), ...run.plainNodes];
  for (const root of roots) run.family(root, ordered);
  const [depths, folded] = [new Map(), new Set()];
  const nodes = [...ordered].filter((node) => {
    depths.set(node.id, (depths.get(node.parent_node_id) ?? -1) + 1);
    const isInFold = folded.has(node.parent_node_id);
    if (isInFold || state.fold.includes(node.id)) folded.add(node.id);
    return !isInFold && !node.batch && !state.hide.includes(node.kind) && matches(node.text) && statusNow(node);
  });
  return { nodes, depths, selected: standIn(selectedNode(), (node) => nodes.includes(node)) };
}

function outlineCell(node, depths) {
  const { tone, sign } = lookOf(statusNow(node));
  const isFolded = state.fold.includes(node.id);
  const label = `${isFolded ? "Expand" : "Collapse"} ${node.label}`;
  return html("span", { style: { "padding-left": `${Math.min(depths.get(node.id), 8) * 0.7}rem` }, title: node.label },
    node.members > 0 && action(isFolded ? "▸" : "▾", () => foldNode(node), { class: "link fold", "aria-label": label }),
    html("b", { class: `sign ${tone}`, title: statusNow(node) }, sign), node.label);
}

const nodeMarks = (node) => now.changed.nodes.has(node.id) && "changed";
