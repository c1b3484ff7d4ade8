// A drawing that can be panned and zoomed.

const SMALLEST_LEGIBLE_SCALE = 0.35;

class Canvas {
  constructor(label, onBackground, onMove) {
    this.onMove = onMove;
    this.layer = svg("g");
    const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8,
      markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0 0L8 4L0 8z" }));
    this.element = svg("svg", { class: "canvas", tabindex: 0, role: "group", "aria-label": label }, arrow, this.layer);
    Object.assign(this, { x: 0, y: 0, scale: 1, bounds: { left: 0, top: 0, width: 1, height: 1 } });
    this.room = { width: innerWidth, height: innerHeight };
    new ResizeObserver(([{ contentRect }]) => {
      this.room = contentRect;
      onMove();
    }).observe(this.element);
    this.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = this.box();
      this.zoom(0.998 ** event.deltaY, event.clientX - left, event.clientY - top);
    }, { passive: false });
    this.element.addEventListener("pointerdown", () => (this.dragged = 0));
    this.element.addEventListener("pointermove", (event) => {
      if (event.buttons !== 1) return;
      this.dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.place(this.x + event.movementX, this.y + event.movementY, this.scale);
    });
    this.element.addEventListener("click", (event) => {
      if (this.dragged > 4) event.stopPropagation(); // the end of a drag selects nothing
      else if (event.target === this.element) onBackground();
    }, { capture: true });
  }

  box() {
    return this.element.getBoundingClientRect();
  }

  place(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.layer.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.element.classList.toggle("far", scale < SMALLEST_LEGIBLE_SCALE);
    this.onMove();
  }

  /** Whether text at a point could be seen. */
  shows({ x, y }) {
    const [left, top, margin] = [this.x + x * this.scale, this.y + y * this.scale, 120 * this.scale];
    return this.scale > 0.08 && left > -margin && top > -margin && left < this.room.width + margin && top < this.room.height + margin;
  }

  zoom(factor, aboutX = this.box().width / 2, aboutY = this.box().height / 2) {
    const ratio = Math.min(Math.max(this.scale * factor, 0.005), 3) / this.scale;
    this.place(aboutX - (aboutX - this.x) * ratio, aboutY - (aboutY - this.y) * ratio, this.scale * ratio);
  }

  /** Show all of the drawing or, if that would be smaller than `smallest`, its beginning. */
  fit(smallest = 0) {
    const [box, { left, top, width, height }] = [this.box(), this.bounds];
    const scale = Math.max(Math.min((box.width - 32) / width, (box.height - 32) / height, 1.1), smallest, 0.005);
    const margin = (room, size) => Math.max((room - size * scale) / 2, 16);
    this.place(margin(box.width, width) - left * scale, margin(box.height, height) - top * scale, scale);
  }

  /** Bring a point into sight, near enough to read. */
  reveal({ x, y }) {
    const { width, height } = this.box();
    const [left, top] = [this.x + x * this.scale, this.y + y * this.scale];
    const scale = this.scale < SMALLEST_LEGIBLE_SCALE ? 0.8 : this.scale;
    if (scale === this.scale && left > 40 && left < width - 40 && top > 16 && top < height - 16) return;
    this.place(width / 2 - x * scale, height / 2 - y * scale, scale);
  }
}
