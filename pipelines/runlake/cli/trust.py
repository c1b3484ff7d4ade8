"""The command that checks skills."""

from pathlib import Path
from typing import Annotated

import typer

from runlake.cli.common import LakeOption, TrustOption, exit_with, output
from runlake.notices import counted, notice

app = typer.Typer()


@app.command()
def skills(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Skill roots, lowest priority first.")],
    trust: TrustOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, with every field.")] = False,
    lake: LakeOption = None,
) -> None:
    """List skills with their state, digest and capabilities. It runs none, and exits 2 on findings.

    Example: runlake skills .chainlesschain/skills --trust team.pub
    """
    from runlake.api.trust import Trust
    from runlake.render.json_text import indented
    from runlake.render.tables import write_rows

    found = Trust.skills(*folders, trust=trust or ())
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
