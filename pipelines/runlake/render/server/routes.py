"""The server's pages and its JSON API."""

from collections import Counter
from typing import Any

import duckdb
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from runlake.errors import RunlakeError
from runlake.render.debugger.page import debugger_page, inlined
from runlake.render.debugger.tables import as_json
from runlake.render.server.access import Access, guarded
from runlake.render.server.catalog import Catalog, NotFound
from runlake.render.server.live import changes
from runlake.render.templates import render

_RUNS_IN_A_PAGE = 200
_BATCHES_LISTED = 12
_MOST_ROWS = 10_000
_FILTERS = ("status", "source", "suite", "batch", "role", "signature")


def application(catalog: Catalog, access: Access) -> ASGIApp:
    def run_list(request: Request) -> Response:
        every, found, offset = catalog.runs(), _runs(catalog, request), _number(request, "offset", 0)
        older = request.url.include_query_params(offset=offset + _RUNS_IN_A_PAGE).query
        return _page(
            "server/runs.html",
            runs=found[offset : offset + _RUNS_IN_A_PAGE],
            total=len(found),
            older=older if offset + _RUNS_IN_A_PAGE < len(found) else None,
            asked=request.query_params,
            choices={name: sorted({run[name] for run in every if name in run}) for name in _FILTERS},
            batches=list(Counter((run["suite"], run["batch"]) for run in every).items())[:_BATCHES_LISTED],
            notices=catalog.watcher.notices if catalog.watcher else [],
        )

    def run_page(request: Request) -> Response:
        document = catalog.document(_run_id(request))
        return HTMLResponse(debugger_page({document["run"]["run_id"]: document}, is_served=True))

    def report(request: Request) -> Response:
        suite, batch, baseline = (request.query_params.get(name) or None for name in ("suite", "batch", "baseline"))
        return HTMLResponse(catalog.report(suite, batch, baseline))

    def status(_: Request) -> Response:
        watcher = catalog.watcher
        watching = {"watching": len(watcher.paths) if watcher else 0, "notices": watcher.notices if watcher else []}
        return _json({"ok": True, "runs": len(catalog.runs()), "include_content": catalog.with_content, **watching})

    def runs(request: Request) -> Response:
        found, offset = _runs(catalog, request), _number(request, "offset", 0)
        return _json({"total": len(found), "runs": found[offset : offset + _limit(request)]})

    def run(request: Request) -> Response:
        return _json(catalog.document(_run_id(request)))

    def events(request: Request) -> Response:
        limit = _limit(request)
        found = catalog.events(_run_id(request), _number(request, "from", 0), limit + 1)
        return _json({"events": found[:limit], "next": found[limit]["seq"] if found[limit:] else None})

    def event(request: Request) -> Response:
        run_id, seq = _run_id(request), _number(request, "seq")
        for found in catalog.events(run_id, seq, 1):
            if found["seq"] == seq:
                return _json(found)
        raise NotFound(f'Run "{run_id}" has no event {seq}. Its events are listed at /api/events.')

    def verify(request: Request) -> Response:
        return _json(catalog.verify(_run_id(request)))

    def live(request: Request) -> Response:
        if run_id := request.query_params.get("id"):
            catalog.find(run_id)
        return StreamingResponse(changes(catalog, run_id or None), media_type="text/event-stream")

    routes = [Route("/", run_list), Route("/run", run_page), Route("/report", report)]
    routes += [Route(f"/api/{it.__name__}", it) for it in (status, runs, run, events, event, verify, live)]
    failures = dict.fromkeys((HTTPException, RunlakeError, OSError, duckdb.Error), _failure)
    return guarded(Starlette(routes=routes, exception_handlers=failures), access)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status = error.status_code
        reason = (
            f"There is nothing at {request.url.path}. Start at / or /api/status." if status == 404 else error.detail
        )
    elif isinstance(error, RunlakeError):
        status, reason = 404 if isinstance(error, NotFound) else 409, str(error)
    else:  # DuckDB's message could quote a log
        status, reason = 500, f"The run could not be read ({type(error).__name__}). Try again, or use: runlake view"
    if request.url.path.startswith("/api/"):
        return _json({"error": reason}, status)
    return _page("server/error.html", status, reason=reason)


def _runs(catalog: Catalog, request: Request) -> list[dict[str, Any]]:
    asked = request.query_params
    return catalog.runs(asked.get("q", ""), **{name: asked[name] for name in _FILTERS if asked.get(name)})


def _run_id(request: Request) -> str:
    if not (run_id := request.query_params.get("id")):
        raise HTTPException(400, "Name a run with ?id=RUN.")
    return run_id


def _number(request: Request, name: str, default: int | None = None) -> int:
    text = request.query_params.get(name, str(default))
    if not (text.isascii() and text.isdecimal() and len(text) < 16):
        raise HTTPException(400, f"Give {name} as a whole number, 0 or more.")
    return int(text)


def _limit(request: Request) -> int:
    return min(_number(request, "limit", 1000), _MOST_ROWS)


def _json(value: Any, status: int = 200) -> Response:
    return Response(as_json(value), status, media_type="application/json")


def _page(template: str, status: int = 200, **values: Any) -> Response:
    parts = inlined(("base.css", "server/runs.css"), ("server/runs.js",), is_served=True)
    return HTMLResponse(render(template, **parts, **values), status)
