"""Score tables: one row per run, from any harness, as CSV, TSV, JSON, JSON Lines or Parquet.

Unlike a log, a table has no identity of its own and may speak of other logs' runs, so `ingest/tables.py` places its
rows, after all logs are read.
"""

from runlake.sources.score_table.files import NAME, find, why_not_claimed
from runlake.sources.score_table.rows import ROLES, ScoreRow, read

__all__ = ["NAME", "ROLES", "ScoreRow", "find", "read", "why_not_claimed"]
