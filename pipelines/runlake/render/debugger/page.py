"""One page with its style and script inside, which its policy allows by their hashes and allows nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any

from runlake.assets import asset_folder
from runlake.lake.session import Session
from runlake.render.debugger.layouts import scenes
from runlake.render.debugger.lens_scenes import lens_scenes
from runlake.render.debugger.tables import Document, as_json, read_documents
from runlake.render.templates import render

_STYLES = ("base.css", "debugger/frame.css", "debugger/views.css", "debugger/lenses.css")
# One script, in this order: each file uses only what those before it declare, except inside functions.
_SCRIPTS = (
    "dom", "words", "lens_index", "run", "state", "rows", "tracks", "canvas", "scene", "placement", "topology",
    "timeline", "budget", "trace", "causality", "lenses", "summary", "details", "events", "slider", "frame", "keys",
    "live", "main",
)  # fmt: skip


def documents(session: Session, run_ids: Sequence[str], *, with_content: bool) -> dict[str, Document]:
    """All that the page needs of each run."""
    found = read_documents(session, run_ids, with_content=with_content)
    return {run_id: it | {"scenes": scenes(it), "lens_scenes": lens_scenes(it)} for run_id, it in found.items()}


def debugger_page(runs: dict[str, Document], *, is_served: bool = False) -> bytes:
    """The page opens on the first run. The others are its descendants, to drill down into."""
    # With no `<` left, nothing in the data can end its element.
    data = as_json({"runs": list(runs.values()), "is_served": is_served}).replace(b"<", rb"\u003c").decode()
    parts = inlined(_STYLES, tuple(f"debugger/{name}.js" for name in _SCRIPTS), is_served=is_served)
    return render("debugger/page.html", run_id=next(iter(runs)), data=data, is_served=is_served, **parts)


@cache
def inlined(styles: tuple[str, ...], scripts: tuple[str, ...], *, is_served: bool) -> dict[str, Any]:
    """A page's `style`, `script` and `policy`."""
    folder = asset_folder("reports")
    style, script = ("\n".join((folder / name).read_text(encoding="utf-8") for name in it) for it in (styles, scripts))
    own = "'self'" if is_served else "'none'"
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"connect-src {own}; form-action {own}; base-uri 'none'"
    )
    return {"style": style, "script": script, "policy": policy}


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
