"""Pages get forwarded, so by default they hold no free text from a log, even that which the lake keeps."""

import re
from typing import Any

FREE_TEXT_COLUMNS = frozenset({"error", "operation", "payload", "receipt"})

_FIELD_NAME = re.compile(r"[A-Za-z][\w.]{0,63}", re.ASCII)
_NAMES_SOMETHING = re.compile(
    r".*(?:[a-z]Id|[_.]id|Digest|_digest|Status)|id|digest|decision|kind|mode|model|outcome|provider|role|status|tool"
)
_ONE_WORD = re.compile(r"[\w@][\w@.:/+~-]{0,199}")


def facts_of(details: Any) -> dict[str, Any]:
    """An event's numbers, flags, ids and one-word outcomes. Whatever is not known to be one of those is left out."""
    if not isinstance(details, dict):
        return {}
    return {name: value for name, value in details.items() if _FIELD_NAME.fullmatch(name) and _is_fact(name, value)}


def _is_fact(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NAMES_SOMETHING.fullmatch(name) and _ONE_WORD.fullmatch(value))
    return isinstance(value, int | float)
