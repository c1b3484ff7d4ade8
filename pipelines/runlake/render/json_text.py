"""runlake's own JSON documents. What must match `cc team graph` byte for byte uses `canonical.printed`."""

import msgspec


def indented(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
