// From the places that the layouts computed to points on the canvas, and the curves between them.

const BOX = { width: 188, height: 44 };
const LAYOUTS = ["layered", "timeline", "snake", "force"];

/** Close the gaps that hidden nodes leave along one axis. */
function squeezed(values, widest) {
  const moved = new Map();
  let [previous, position] = [null, 0];
  for (const value of [...new Set(values)].sort((a, b) => a - b)) {
    moved.set(value, (position += previous === null ? 0 : Math.min(value - previous, widest)));
    previous = value;
  }
  return values.map((value) => moved.get(value));
}

function placeScene(scene, layout, room) {
  const placeOf = new Map(scene.layouts.node_ids.map((id, place) => [id, place]));
  const isWhole = scene.nodes.length === placeOf.size;
  const [column, row] = [BOX.width + 32, BOX.height + 18];
  let cells;
  if (layout === "snake") {
    const across = Math.max(Math.floor(room.width / column), Math.round((scene.nodes.length / 1.5) ** 0.5), 2);
    cells = scene.nodes.map((_, place) => {
      const [line, step] = [Math.floor(place / across), place % across];
      return [line % 2 ? across - 1 - step : step, line * 1.25];
    });
  } else {
    cells = scene.nodes.map((node) => scene.layouts[layout][placeOf.get(node.id)]);
    const [xs, ys] = [0, 1].map((axis) => squeezed(cells.map((cell) => cell[axis]), 1));
    if (!isWhole) cells = xs.map((x, place) => [x, ys[place]]);
  }
  // Layers run across or down, whichever fills the window better.
  const [long, wide] = [0, 1].map((axis) => most(cells.map((cell) => cell[axis])) + 1);
  const fits = (width, height) => Math.min(room.width / width, room.height / height, 1);
  const down = [BOX.width + 16, BOX.height + 26];
  const isDown = layout === "layered" && fits(wide * down[0], long * down[1]) > fits(long * column, wide * row);
  const point = ([a, b]) => (isDown ? { x: b * down[0], y: a * down[1] } : { x: a * column, y: b * row });
  const bends = new Map(layout === "layered" && isWhole ? scene.layouts.bends.map(([a, b, it]) => [`${a} ${b}`, it]) : []);
  return {
    points: new Map(scene.nodes.map((node, place) => [node.id, point(cells[place])])),
    bendsOf: (line) => (bends.get(`${placeOf.get(line.from)} ${placeOf.get(line.to)}`) ?? []).map(point),
    isDown,
  };
}

function curve(from, to, bends, isDown) {
  const isVertical = isDown ? from.y !== to.y : Math.abs(to.x - from.x) < BOX.width;
  const [axis, half] = isVertical ? ["y", BOX.height / 2] : ["x", BOX.width / 2];
  const reach = Math.sign(to[axis] - from[axis]) * half;
  const stops = [{ ...from, [axis]: from[axis] + reach }, ...bends, { ...to, [axis]: to[axis] - reach }];
  return stops.map((b, place) => {
    const a = stops[place - 1];
    if (!a) return `M${b.x} ${b.y}`;
    const middle = (a[axis] + b[axis]) / 2;
    return `C${isVertical ? [a.x, middle, b.x, middle] : [middle, a.y, middle, b.y]} ${b.x} ${b.y}`;
  }).join("");
}

/** A line that goes round the boxes, for a loop's return or a wait. Opposite directions bow to opposite sides. */
function arc(from, to, isDown) {
  const isVertical = isDown ? from.y !== to.y : from.x === to.x;
  const side = (isVertical ? to.y > from.y : to.x > from.x) ? 1 : -1;
  const [dx, dy] = isVertical ? [(side * BOX.width) / 2, 0] : [0, (-side * BOX.height) / 2];
  const bow = 24 + Math.min(Math.hypot(to.x - from.x, to.y - from.y) / 6, 60);
  const [a, b] = [from, to].map(({ x, y }) => [x + dx, y + dy]);
  const out = ([x, y]) => [x + Math.sign(dx) * bow, y + Math.sign(dy) * bow];
  return `M${a}C${out(a)} ${out(b)} ${b}`;
}
