"""The debugger: writing its page, stepping its slider, and following a log."""

import re
import statistics
import subprocess
import time

from benchmarks.harness import START, in_turn, run, runlake, show, show_seconds
from support.browser import chromium
from support.corpus import GRAPHRUN, unpack
from support.logs import edit, keep_lines, record, states

# Each step is timed through to the browser's layout. The slowest view counts.
_SLIDER_STEPS = """async () => {
  const slider = document.getElementById("slider"), medians = [];
  for (const tab of [0, 1, 2, 3, 4]) {
    document.querySelectorAll("[role=tab]")[tab].click();
    const times = [];
    for (let step = 0; step < 21; step++) {
      await new Promise(requestAnimationFrame);
      const began = performance.now();
      slider.value = Math.floor(slider.max / 2) + (step % 7);
      slider.dispatchEvent(new Event("input"));
      document.body.getBoundingClientRect();
      times.push(performance.now() - began);
    }
    medians.push(times.sort((a, b) => a - b)[10]);
  }
  return Math.max(...medians);
}"""


def measure(folder):
    lake, page = folder / "lake", folder / "long.html"
    run(runlake("ingest", unpack(GRAPHRUN / "bench-long.tar.zst", folder / "logs"), _wide_run(folder), "--lake", lake))
    timed = in_turn(
        start=lambda: run(START),
        long=lambda: run(runlake("view", "long-monorepo-migration", "-o", page, "--lake", lake)),
        wide=lambda: run(runlake("view", "wide", "-o", folder / "wide.html", "--lake", lake)),
    )
    show_seconds("`view` of the long run", timed["long"], timed["start"], at_most=1.5)
    size = page.stat().st_size / 1e6
    show("That page on disk", f"{size:.2f} MB", "", "", "3 MB", met=size <= 3)
    show_seconds("`view` of 2,000 nodes", timed["wide"], timed["start"], at_most=5)
    with chromium() as browser:
        for name, work, target in ("long", "the long run", 50), ("wide", "2,000 nodes", 100):
            tab = browser.new_page()
            tab.goto((folder / f"{name}.html").as_uri())
            step = tab.evaluate(_SLIDER_STEPS)
            show(f"A slider step, {work}", f"{step:.0f} ms", "", "", f"{target} ms", met=step <= target)
            tab.close()
        delay = _live_delay(browser, folder / "live")
        show("From a write to the screen, `serve --watch`", f"{delay:.2f} s", "", "", "2 s", met=delay <= 2)


def _wide_run(folder):
    """A short log whose graph has 2,000 more nodes, since each record repeats them all."""

    def widen(records):
        for state in states(records):
            model = state["definition"]["nodes"][0]
            for index in range(2000):
                parents = {f"n{other}" for other in (index - 40, index - 17 - index % 13) if other >= 0}
                state["definition"]["nodes"].append(model | {"id": f"n{index}", "dependsOn": sorted(parents)})
                state["nodeStates"].append([f"n{index}", state["nodeStates"][index % 2][1]])

    return edit(record(folder / "wide", "wide"), widen)


def _live_delay(browser, store):
    log = record(store, "live")
    lines = keep_lines(log, 4).splitlines(keepends=True)
    command = runlake("serve", "--port", "0", "--watch", store, "--lake", store / "no-lake")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            tab = browser.new_page()
            tab.goto(re.search(r"http\S+", server.stderr.readline())[0] + "run?id=live")
            tab.get_by_text("following").wait_for()
            delays = []
            for seq in range(5, 10):
                began = time.perf_counter()
                with log.open("ab") as file:
                    file.write(lines[seq - 1])
                while f"Event {seq} of" not in tab.inner_text("#moment"):
                    time.sleep(0.03)
                delays.append(time.perf_counter() - began)
            return statistics.median(delays)
        finally:
            server.terminate()
