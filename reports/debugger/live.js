// Under `runlake serve`: fetch the run again whenever the server says that it changed.

function followServer() {
  const query = new URLSearchParams({ id: DEFAULTS.run });
  const say = (tone, text) => fill(byId("connection"), html("span", { class: `tag ${tone}` }, text));
  let [isFetching, isStale, lastLog] = [false, false, null];

  async function refresh() {
    isStale = true;
    if (isFetching) return;
    isFetching = true;
    try {
      while (isStale) {
        isStale = false;
        const response = await fetch(`/api/run?${query}`);
        const answer = await response.json();
        say(...(response.ok ? ["good", "● following"] : ["bad", `✕ ${answer.error}`]));
        if (!response.ok || JSON.stringify(answer.run) === JSON.stringify(run.tables.run)) continue;
        documents.set(DEFAULTS.run, answer);
        draw();
      }
    } catch {
      say("warn", "! not connected");
    } finally {
      isFetching = false;
    }
  }

  const stream = new EventSource(`/api/live?${query}`);
  stream.addEventListener("error", () => {
    lastLog = null;
    say("warn", "! not connected");
  });
  stream.addEventListener("change", ({ data }) => {
    const { log, loaded_events: loaded } = JSON.parse(data);
    // The server's own load of a write that is already on screen is no news.
    if (!log || log !== lastLog || loaded > run.facts.events) refresh();
    lastLog = log;
  });
}
