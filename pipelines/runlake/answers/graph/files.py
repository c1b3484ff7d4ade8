"""`graph diff` and `blame`: what each attempt did to one file."""

import posixpath

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.lines import line_diff
from runlake.answers.graph.shapes import picked, schema
from runlake.errors import RunlakeError
from runlake.lake.session import Row
from runlake.sources.agentprov.tables import WITHHELD

_DIFF = (
    "attempt_id rollout_id tool_call_id snapshot_id workspace_path strategy command status is_winner artifact_ref? "
    "changed file_exists file_sha256 unified_diff?"
)
_BLAME = (
    "file attempt_id rollout_id tool_call_id snapshot_id is_winner changed reason sha256 status strategy command "
    "artifact_ref? workspace_path"
)


def workspace_file(path: str) -> str:
    """A path as bundles spell it. It is only ever compared, never opened."""
    file = posixpath.normpath(path.strip())
    if file.startswith("/"):
        raise RunlakeError(
            f"--file must be workspace-relative, and {path} is absolute. Leave out the workspace's folder."
        )
    if file.split("/")[0] == "..":
        raise RunlakeError(f'--file escapes the workspace: {path} climbs out with "..". Give a path inside it.')
    if file == ".":
        raise RunlakeError("--file names no file. Give a path inside the workspace.")
    return file


def no_rollouts(evidence: Evidence) -> RunlakeError:
    return RunlakeError(f'Run "{evidence.run_id}" has no rollouts: it holds telemetry alone. Try: runlake graph lens')


def unified_diff(evidence: Evidence, change: Row) -> list[str] | None:
    if not evidence.has_content:
        return None
    if change["base_text"] is None or change["next_text"] is None:
        return list(change["recorded_diff"] or [])
    return line_diff(change["base_text"], change["next_text"])


class FileVersions:
    def __init__(self, evidence: Evidence, file: str) -> None:
        self._evidence, self.file = evidence, file
        evidence.keep("attempt_bases", "changed_files")
        bases = evidence.rows("from agentprov.newest_base(?)", self.file)
        if not bases:
            raise no_rollouts(evidence)
        self._base = bases[0]
        self._versions = evidence.rows("from agentprov.file_versions(?)", self.file)

    def diff(self) -> Answer:
        folder = self._base["snapshot_path"] or ""
        attempts = [
            picked(row | {"unified_diff": row["changed"] and unified_diff(self._evidence, row)}, _DIFF)
            for row in self._versions
        ]
        return self._head("diff") | {
            "base_path": folder if folder in ("", WITHHELD) else f"{folder}/{self.file}",
            **picked(self._base, "base_exists base_sha256"),
            "attempts": attempts or None,
        }

    def blame(self) -> Answer:
        entries = [picked(row | {"file": self.file, "sha256": row["file_sha256"]}, _BLAME) for row in self._versions]
        return self._head("blame") | {"base_sha256": self._base["base_sha256"], "entries": entries or None}

    def own_bases(self) -> list[Row]:
        """What each attempt was compared with, which upstream's shape has no place for."""
        return [picked(row, "attempt_id snapshot_id base_exists base_sha256 reason") for row in self._versions]

    def _head(self, name: str) -> Answer:
        named = {"schema_version": schema(name), "run_id": self._evidence.run_id, "file": self.file}
        return named | {"base_snapshot_id": self._base["base_snapshot_id"]}
