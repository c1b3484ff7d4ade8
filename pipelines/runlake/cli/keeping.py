"""Commands that look after a lake."""

from pathlib import Path
from typing import Annotated

import typer

from runlake.cli.common import (
    AtOption,
    BatchOption,
    LakeOption,
    SuiteOption,
    exit_with,
    not_empty,
    open_lake,
    output,
    pairs,
    progress_bar,
)
from runlake.errors import RunlakeError
from runlake.notices import counted, notice

app = typer.Typer()

_VERDICT_OF = {"ok": "pass", "failed": "fail", "unavailable": "inconclusive"}


@app.command()
def verify(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An attestation, or the gate JSON beside it.")
    ] = None,
    pub_key: Annotated[
        Path | None, typer.Option(metavar="KEY", help="With FILE: the signer's Ed25519 public key, as PEM or hex.")
    ] = None,
    require_pass: Annotated[
        bool, typer.Option("--require-pass", help="With FILE: exit 2 or 3 unless the gate passed.")
    ] = False,
    deep: Annotated[
        bool, typer.Option("--deep", help="Also rebuild each log that `export` could, and check its hashes.")
    ] = False,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Check the lake or, given a file, a signed gate.

    The lake is ok (exit 0), failed (2) or unavailable (3). Of a signed gate it prints the verdict, suite and commit;
    a bad signature exits 1.

    Example: runlake verify

    Example: runlake verify gate.json --pub-key ci.pub --require-pass
    """
    if file and pub_key and not deep:
        _verify_gate(file, pub_key, require_pass=require_pass)
    if file or pub_key or require_pass:
        raise RunlakeError("To check a signed gate, give FILE and --pub-key. To check the lake, give neither.")
    from runlake.render.json_text import indented

    with progress_bar("Rebuilding logs") as progress:
        found = open_lake(lake, at=at).verify(deep=deep, progress=progress)
    with output() as out:
        out.write(indented(found))
    notice(str(found))
    exit_with(_VERDICT_OF[found.status])


def _verify_gate(file: Path, pub_key: Path, *, require_pass: bool) -> None:
    from runlake.api.trust import Trust
    from runlake.canonical import printed

    gate = Trust.verify_gate(file, pub_key=pub_key)
    facts = {name: getattr(gate, name) for name in ("verdict", "summary", "suite", "batch", "baseline")}
    facts |= {name: getattr(gate.provenance, name) for name in ("commit_shas", "runs_digest")}
    with output() as out:
        out.write(printed({"signature": "verified", **facts}))
    exit_with(gate.verdict if require_pass else "pass")


@app.command()
def export(
    folder: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", callback=not_empty, help="The folder to write to.")
    ],
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Default: every GraphRun run.")] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    include_content: Annotated[
        bool, typer.Option("--include-content", help="Implied: a log holds its content.")
    ] = True,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Rebuild GraphRun logs from a lake that was loaded with content.

    Runs that share an id go to subfolders, one each. No file is overwritten.

    Example: runlake export --batch 2026-09-02 -o restored
    """
    with progress_bar("Rebuilding logs") as progress:
        paths = open_lake(lake, at=at).export(*runs or (), output=folder, suite=suite, batch=batch, progress=progress)
    notice(f"Exported {counted(len(paths), 'run')} to {folder}.")


@app.command()
def compact(
    grace: Annotated[
        str, typer.Option(metavar="AGE", help="How long old files stay, for readers and --at: 0, 90m, 24h, 7d.")
    ] = "24h",
    lake: LakeOption = None,
) -> None:
    """Merge small files, and delete superseded and orphaned ones. Others may read and load meanwhile.

    What `forget` removed is deleted at once, whatever the grace period.

    Example: runlake compact --grace 7d
    """
    notice(str(open_lake(lake).compact(grace=grace)))


@app.command()
def forget(
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Runs, stored or refused.")] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only runs with this label.")] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", callback=not_empty, help="Only runs older than this, as in 90d.")
    ] = None,
    content: Annotated[bool, typer.Option("--content", help="Strip their content, and keep the runs.")] = False,
    rejects: Annotated[bool, typer.Option("--rejects", help="Only refused logs, so that gates stop waiting.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do it. Without this, only list what would go.")] = False,
    lake: LakeOption = None,
) -> None:
    """Take runs, their content or refused logs out of the lake. The next `compact` erases the bytes.

    Example: runlake forget --older-than 90d --content --yes
    """
    from runlake.render.tables import harmless

    chosen = {"suite": suite, "batch": batch, "older_than": older_than}
    forgotten = open_lake(lake).forget(
        *runs or (), label=pairs("--label", label), content=content, rejects=rejects, yes=yes, **chosen
    )
    with output() as out:
        for line in [*sorted(forgotten.run_ids), *(f"refused: {reject}" for reject in forgotten.rejects)]:
            out.write(harmless(line).encode() + b"\n")
    what = counted(len(forgotten.run_ids), "run")
    what = f"the content of {what}" if content else f"{what} and {counted(len(forgotten.rejects), 'refused log')}"
    notice(f"Forgot {what}." if yes else f"This would forget {what}. Add --yes to do it.")
    if yes and forgotten.run_ids:
        notice("To erase the bytes, run: runlake compact. Logs that are ingested again bring it all back.")
