// A list that draws only the rows in sight, so its cost does not grow with the run.

const ROW_HEIGHT = 26;

class Rows {
  constructor(label, { cells, choose, marks }) {
    Object.assign(this, { cells, choose, marks, rows: [] });
    this.head = html("div", { class: "row head" });
    this.body = html("div", { class: "rows-body" });
    this.scroller = html("div", {
      class: "rows-scroller", tabindex: 0, role: "group", "aria-label": label,
      onscroll: () => this.paint(), onkeydown: (event) => this.onKey(event),
    }, this.body);
    this.element = html("div", { class: "rows" }, this.head, this.scroller);
    new ResizeObserver(() => this.paint()).observe(this.scroller);
  }

  /** `inSight` is scrolled to whenever it is another row than last time. */
  show(rows, { columns, headings, selected, inSight = selected, empty }) {
    Object.assign(this, { rows, selected, empty });
    this.element.style.setProperty("--columns", columns);
    fill(this.head, headings.map((heading) => html("div", {}, heading)));
    this.body.style.height = rows.length ? `${rows.length * ROW_HEIGHT}px` : "";
    if (inSight !== this.inSight) this.scrollTo(rows.indexOf((this.inSight = inSight)));
    this.paint();
  }

  scrollTo(place) {
    const { scrollTop, clientHeight } = this.scroller;
    const top = place * ROW_HEIGHT;
    if (place < 0 || (top >= scrollTop && top + ROW_HEIGHT <= scrollTop + clientHeight)) return;
    this.scroller.scrollTop = top - clientHeight / 2;
  }

  paint() {
    if (!this.element.isConnected) return;
    const first = Math.max(Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - 2, 0);
    const inSight = this.rows.slice(first, first + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 5);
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
