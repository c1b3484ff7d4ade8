// Elements are built from nodes and strings, never from markup, so no name in a log can become anything but text.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(3).filter((child) => child != null && child !== false && child !== "");

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else element.setAttribute(name, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const classes = (...names) => names.filter(Boolean).join(" ");
const soft = (...children) => html("span", { class: "soft" }, ...children);
const note = (...children) => html("p", { class: "note" }, ...children);
const action = (label, onclick, attributes = {}) => html("button", { onclick, ...attributes }, label);
const toggle = (label, isOn, onclick) => action(label, onclick, { "aria-pressed": String(isOn) });

/** Replace an element's children, keeping the keyboard's focus on the control at the same place. */
function fill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, select")];
  const focused = element.contains(document.activeElement) ? controls().indexOf(document.activeElement) : -1;
  element.replaceChildren();
  furnish(element, {}, children);
  controls()[focused]?.focus({ preventScroll: true });
}

const drawnFrom = new WeakMap();

/** Whether an element was last drawn from other values. Laying out again what has not changed slows the slider. */
function isOutdated(element, ...values) {
  const before = drawnFrom.get(element);
  drawnFrom.set(element, values);
  return !before || values.some((value, place) => value !== before[place]);
}

function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

const least = (values) => values.reduce((low, value) => (value < low ? value : low), Infinity);
const most = (values) => values.reduce((high, value) => (value > high ? value : high), -Infinity);
