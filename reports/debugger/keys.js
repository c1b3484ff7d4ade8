// The keyboard. Arrow keys belong to whichever graph or list has the focus.

const SHORTCUTS = new Map(Object.entries({
  "/": () => byId("search").select(),
  "[": () => stepBy(-1),
  "]": () => stepBy(1),
  "{": () => stepToChange(-1),
  "}": () => stepToChange(1),
  l: () => travelTo(null),
  c: () => selectedNode() && foldNode(selectedNode()),
  "+": () => currentView().zoom?.(1.5),
  "=": () => currentView().zoom?.(1.5),
  "-": () => currentView().zoom?.(1 / 1.5),
  0: () => currentView().fit?.(),
  Escape: () => (state.node || state.event || state.item ? selectNode(null) : update({ inside: "", q: "" })),
  ...Object.fromEntries([...VIEWS.keys()].map((view, place) => [place + 1, () => update({ view })])),
}));

function selectNextMatch() {
  const found = foundNodes();
  selectNode(found[(found.findIndex((node) => node.id === state.node) + 1) % found.length]?.id);
}

function wireKeys() {
  const search = byId("search");
  search.addEventListener("input", () => update({ q: search.value }));
  search.addEventListener("keydown", ({ key }) => (key === "Enter" ? selectNextMatch() : key === "Escape" && search.blur()));
  document.addEventListener("keydown", (event) => {
    const shortcut = SHORTCUTS.get(event.key.length === 1 ? event.key.toLowerCase() : event.key);
    const isBrowsers = event.metaKey || (event.ctrlKey && !event.altKey); // both are down for AltGr, which types [ and ]
    if (!shortcut || isBrowsers || event.target.matches("#search, select")) return;
    event.preventDefault();
    shortcut();
  });
}
