"""The line diff of `graph diff`: every line, with a prefix, and no hunks."""

from collections import defaultdict

_MOST_CELLS = 2 * 10**9  # a bit each


def lines_of(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").removesuffix("\n")
    return text.split("\n") if text else []


def line_diff(before: str, after: str) -> list[str] | None:
    """Follows a longest common subsequence and deletes on a tie, as upstream does. None if the texts are too long."""
    old, new = lines_of(before), lines_of(after)
    if len(old) * len(new) > _MOST_CELLS:
        return None
    rows = _subsequence_rows(old, new)

    def common(old_from: int, new_from: int) -> int:
        width = len(new) - new_from
        return width - (rows[len(old) - old_from] & ((1 << width) - 1)).bit_count()

    diff, i, j = [], 0, 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            diff.append(" " + old[i])
            i, j = i + 1, j + 1
        elif common(i + 1, j) >= common(i, j + 1):
            diff.append("-" + old[i])
            i += 1
        else:
            diff.append("+" + new[j])
            j += 1
    return diff + ["-" + line for line in old[i:]] + ["+" + line for line in new[j:]]


def _subsequence_rows(old: list[str], new: list[str]) -> list[int]:
    """The usual table, for the texts read backwards, with a row as one integer: a zero bit is a step up in length."""
    places: defaultdict[str, int] = defaultdict(int)
    for place, line in enumerate(reversed(new)):
        places[line] |= 1 << place
    full = (1 << len(new)) - 1
    rows = [full]
    for line in reversed(old):
        matched = rows[-1] & places.get(line, 0)
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & full)
    return rows
