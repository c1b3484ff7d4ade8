"""Commands that check signatures."""

from pathlib import Path
from typing import Annotated

import typer

from runlake.cli.common import LakeOption, TrustOption, exit_with, open_lake, output
from runlake.notices import counted, notice

app = typer.Typer()


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An attestation, or the gate JSON beside it.")],
    pub_key: Annotated[Path, typer.Option(metavar="KEY", help="The signer's Ed25519 public key, as PEM or hex.")],
    require_pass: Annotated[bool, typer.Option("--require-pass", help="Exit 2 or 3 unless the gate passed.")] = False,
    lake: LakeOption = None,
) -> None:
    """Check a signed gate, and print its verdict, suite and commit. A bad signature exits 1.

    Example: runlake verify gate.json --pub-key ci.pub --require-pass
    """
    from runlake.canonical import printed

    gate = open_lake(lake).verify(file, pub_key=pub_key)
    facts = {name: getattr(gate, name) for name in ("verdict", "summary", "suite", "batch", "baseline")}
    facts |= {name: getattr(gate.provenance, name) for name in ("commit_shas", "runs_digest")}
    with output() as out:
        out.write(printed({"signature": "verified", **facts}))
    exit_with(gate.verdict if require_pass else "pass")


@app.command()
def skills(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Skill roots, lowest priority first.")],
    trust: TrustOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, with every field.")] = False,
    lake: LakeOption = None,
) -> None:
    """List skills with their state, digest and capabilities, without running any. It exits 2 on findings.

    Example: runlake skills .chainlesschain/skills --trust team.pub
    """
    from runlake.render.json_text import indented
    from runlake.render.tables import write_rows

    found = open_lake(lake).skills(*folders, trust=trust or ())
    with output() as out:
        if as_json:
            out.write(indented(found))
        else:
            rows = [(it.name, it.version, it.state, it.digest, " ".join(it.capabilities) or None) for it in found]
            write_rows(["name", "version", "state", "digest", "capabilities"], rows, out)
    for skill in found:
        if skill.finding:
            notice(f"{skill.folder}: {skill.finding}.")
        if skill.unsigned_files and skill.state == "ok":
            notice(f"{skill.folder}: its signature does not cover {counted(len(skill.unsigned_files), 'other file')}.")
    exit_with("fail" if any(skill.finding for skill in found) else "pass")
