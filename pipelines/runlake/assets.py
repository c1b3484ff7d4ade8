"""Where the SQL and the report templates are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def asset_folder(name: str) -> Path:
    """A wheel holds `sql` and `reports` inside the package; a checkout, at its root."""
    packaged = _PACKAGE / name
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / name
