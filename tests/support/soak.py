"""`make soak` sets this, and the tests that have a long form then run it."""

import os

SOAK = bool(os.environ.get("SOAK"))
