"""The Jinja environment over `reports/`. Every value is escaped for the kind of file that it goes into."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from runlake.assets import asset_folder
from runlake.gates import wording
from runlake.notices import counted, some
from runlake.render.tables import harmless

# Markdown's own marks, and those by which GitHub makes mentions, references, emoji, maths and links of plain text.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|~&$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_AUTOLINK_MARKS = re.compile(r"([@#](?=\w)|:(?=[/\w]\S*[/:])|(?<=www)\.)")


def render(template: str, **values: Any) -> bytes:
    return _environment(template.endswith(".md")).get_template(template).render(**values).encode()


def duration(ms: float) -> str:
    for unit, size, limit in ("ms", 1, 1000), ("s", 1000, 120), ("min", 60_000, 120):
        if abs(ms) < size * limit:
            return f"{ms / size:.3g} {unit}" if abs(ms / size) < 100 else f"{ms / size:.0f} {unit}"
    return f"{ms / 3_600_000:,.1f} h"


def amount(value: float | None, metric: str = "") -> str:
    """A metric's value in the unit that its name gives."""
    if value is None:
        return "–"
    if metric.endswith("_ms"):
        return duration(value)
    text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"${text}" if metric.endswith("_usd") else text


def _markdown_text(value: Any) -> str:
    escaped = _MARKDOWN_MARKS.sub(r"\\\g<0>", harmless(str(value)))
    return _AUTOLINK_MARKS.sub("\\1\u2060", escaped)  # a backslash does not stop these; an invisible joiner does


@cache
def _environment(is_markdown: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(asset_folder("reports")),
        autoescape=not is_markdown,
        finalize=_markdown_text if is_markdown else None,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = [wording.percent, wording.points, wording.signed, wording.p_value, counted, some, duration, amount]
    environment.filters |= {function.__name__: function for function in filters}
    return environment
