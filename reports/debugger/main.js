// Draw everything from the state, and start.

const eventList = new EventList();

function draw() {
  const tables = documents.get(state.run) ?? documents.get(DEFAULTS.run);
  const previous = run;
  if (tables !== run?.tables) run = new Run(tables);
  settleMoment(previous?.id === run.id ? previous.headSeq : undefined);
  drawHeading();
  drawSlider();
  drawFilters();
  drawDetails();
  const view = currentView();
  if (!view.element.isConnected) byId("view").replaceChildren(view.element);
  view.draw();
  eventList.draw();
}

function showUrl() {
  clearTimeout(urlTimer);
  state = readUrl();
  draw();
}

wireSlider();
wireKeys();
window.addEventListener("hashchange", showUrl);
showUrl();
if (served.is_served) followServer();
