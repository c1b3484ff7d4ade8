"""Run the CLI in this process."""

import io
import json
import logging
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from runlake.cli import run


class Result(NamedTuple):
    code: int
    stdout: bytes
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def text(self):
        return self.stdout.decode()


def runlake(*arguments, expect=None):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    logging.getLogger("runlake").propagate = False  # or pytest would show each notice twice
    with redirect_stdout(out), redirect_stderr(err):
        code = run([str(argument) for argument in arguments])
    out.flush()
    result = Result(code, out.buffer.getvalue(), err.getvalue())
    assert expect in (None, code), result
    return result


class LakeCommands:
    """The CLI, with `--lake` filled in."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, expect=0):
        return runlake(*arguments, "--lake", self.path, expect=expect)

    def rows(self, query, *flags):
        return self("sql", query, "--format", "json", *flags).json

    def column(self, query, *flags):
        return [next(iter(row.values())) for row in self.rows(query, *flags)]

    def value(self, query, *flags):
        (value,) = self.column(query, *flags)
        return value
