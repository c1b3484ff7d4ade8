"""What the user should know but that is not the answer. The CLI sends it to stderr; Python logs it as a warning."""

import logging

LOGGER = logging.getLogger("runlake")


def notice(message: str) -> None:
    LOGGER.warning(message)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{'es' if noun.endswith(('ch', 'ss')) else 's'}"


def some(names: list[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
