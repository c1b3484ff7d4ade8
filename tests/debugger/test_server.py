"""`serve`, as a real process on loopback."""

import socket
import time

import pytest
from playwright.sync_api import expect

from runlake.render.server import listening, watching
from support.browser import visit
from support.commands import runlake
from support.logs import CANARY, corrupt, keep_lines, record


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_api_answers_and_refuses(serve, lake, store):
    log = record(store, "team/r", ok=False)
    lake("ingest", store, "--include-content", "--label", "batch=<img src=x>")
    before = files_in(lake.path)
    server = serve("--lake", lake.path)
    assert server.json("/api/status")["runs"] == 1
    assert [run["run_id"] for run in server.json("/api/runs?status=partial&q=TEAM")["runs"]] == ["team/r"]
    assert server.json("/api/run?id=team/r")["root_causes"][0]["kind"] == "failed_attempt"
    page = server.json("/api/events?id=team/r&from=3&limit=2")
    assert ([event["seq"] for event in page["events"]], page["next"]) == ([3, 4], 5)
    assert server.json("/api/event?id=team/r&seq=4") == page["events"][1]
    for path in "/", "/run?id=team/r", "/report", "/api/run?id=team/r", "/api/events?id=team/r":
        response = server.ask(path)
        assert response.status == 200
        assert path.startswith("/api") or "<img" not in response.text
        assert CANARY not in response.text and "it broke" not in response.text

    for route in "run", "events", "verify", "live":
        assert 'Did you mean "team/r"' in server.json(f"/api/{route}?id=team/x", 404)["error"]
    assert "no event 999" in server.json("/api/event?id=team/r&seq=999", 404)["error"]
    assert "whole number" in server.json("/api/event?id=team/r&seq=x", 400)["error"]
    missing = server.ask("/run?id=%3Cimg%3E")
    assert missing.status == 404 and "No run" in missing.text and "<img" not in missing.text
    assert server.ask("/report?batch=none").status == 404
    assert server.ask("/api/runs", "POST").status == 405
    assert "Host" in server.json("/api/status", 403, Host="other.invalid")["error"]

    assert server.json("/api/verify?id=team/r")["log"] == "matches"
    corrupt(log)
    damaged = server.json("/api/verify?id=team/r")
    assert not damaged["ok"] and "line 4" in damaged["reason"]
    assert files_in(lake.path) == before


def test_a_token_guards_every_request_and_content_needs_its_flag(serve, lake, store):
    record(store, "r")
    lake("ingest", store, "--include-content")
    server = serve("--lake", lake.path, "--token", "open-sesame", "--include-content")
    for path in "/", "/api/status", "/api/live", "/?token=wrong":
        assert server.ask(path).status == 401
    assert CANARY in server.ask("/api/run?id=r", Authorization="Bearer open-sesame").text
    welcome = server.ask("/?token=open-sesame")
    assert welcome.status == 303 and "open-sesame" not in str(welcome.headers)
    assert server.ask("/", Cookie=welcome.getheader("Set-Cookie").partition(";")[0]).status == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "machine.invalid"])
def test_another_address_needs_a_token(host, lake, monkeypatch):
    monkeypatch.delenv("RUNLAKE_TOKEN", raising=False)
    monkeypatch.setattr(listening, "listen", lambda *_: pytest.fail("it went on to bind"))
    assert "needs a token" in lake("serve", "--host", host, expect=1).stderr


def test_a_server_that_cannot_start_says_why(lake, store):
    assert "There is no lake" in lake("serve", expect=1).stderr
    assert "to watch" in lake("serve", "--port", 0, "--watch", store / "absent", expect=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in runlake("serve", "--watch", store, "--port", taken.getsockname()[1], expect=1).stderr


def test_a_watched_log_appears_and_grows_on_screen(browser, serve, store, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    draft = record(tmp_path / "drafts", "r")
    whole = keep_lines(draft, 4, torn=True)
    server = serve("--watch", store)
    with visit(browser, server.url + "/") as page:
        expect(page.locator("tbody")).to_contain_text("No run matches")
        log = draft.rename(store / draft.name)
        page.get_by_role("link", name="r", exact=True).click()
        expect(page.locator("#title")).to_contain_text("running")
        expect(page.locator("#connection")).to_contain_text("following")
        page.locator('[data-node="build"]').click()
        with log.open("ab") as file:
            file.write(whole[log.stat().st_size :])
        expect(page.locator("#title")).to_contain_text("succeeded")
        expect(page.locator(".node.good.changed.selected")).to_have_attribute("data-node", "build")
    server.stop()
    assert files_in(store) == {log: whole}
    assert not (tmp_path / "lake").exists() and list(scratch.glob("runlake-*")) == []


def test_a_growing_log_does_not_pile_up_files(store, monkeypatch):
    monkeypatch.setattr(watching, "_SNAPSHOTS_KEPT", 1)
    log = record(store, "r")
    lines = keep_lines(log, 4).splitlines(keepends=True)
    with watching.watching([store], with_content=False) as watcher:
        with log.open("ab") as file:
            file.writelines(lines[4:])
        deadline = time.monotonic() + 60
        while watcher.snapshot.commit < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert watcher.snapshot.commit == 2
        assert len(list(watcher.root.rglob("*.parquet"))) == len(watcher.snapshot.files)
