"""Server-sent events: a `change` at once, and another whenever a run, or the list of runs, may have changed."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Any

from starlette.concurrency import run_in_threadpool

from runlake.errors import RunlakeError
from runlake.render.server.catalog import Catalog
from runlake.render.server.listening import STOPPING
from runlake.render.server.watching import POLL_SECONDS, stamp

_KEEP_ALIVE_SECONDS = 15


async def changes(catalog: Catalog, run_id: str | None) -> AsyncIterator[str]:
    watcher = catalog.watcher if run_id is None else None
    last, sent_at = None, time.monotonic()
    if watcher:
        watcher.list_readers += 1
    try:
        yield "retry: 1000\n\n"
        while not STOPPING.is_set():
            if (state := await run_in_threadpool(_state, catalog, run_id)) != last:
                last, sent_at = state, time.monotonic()
                yield f"event: change\ndata: {json.dumps(state)}\n\n"
            elif time.monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
                sent_at = time.monotonic()
                yield ": still here\n\n"
            await asyncio.sleep(POLL_SECONDS)
    finally:
        if watcher:
            watcher.list_readers -= 1


def _state(catalog: Catalog, run_id: str | None) -> dict[str, Any]:
    try:
        if run_id is None:
            notices = catalog.watcher.notices if catalog.watcher else []
            return {"commits": [snapshot.commit for snapshot in catalog.snapshots()], "notices": notices}
        entry = catalog.find(run_id)
    except RunlakeError as error:
        return {"error": str(error)}
    return {"run_id": run_id, "loaded_events": entry.heading["events"], "log": ":".join(map(str, stamp(entry.path)))}
