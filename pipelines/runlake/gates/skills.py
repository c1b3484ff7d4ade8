"""What the agent was allowed to run, against what its baseline was."""

import msgspec

from runlake.gates.evidence import Choice
from runlake.gates.model import Check, SkillChange
from runlake.lake.scopes import Scoped
from runlake.notices import some


def skill_changes(session: Scoped, choice: Choice) -> list[SkillChange] | None:
    """None if the batch has no inventory."""
    if not (choice.batch and session.snapshot and session.snapshot.of("skills")):
        return None
    names = [choice.suite, choice.batch["batch"], choice.baseline and choice.baseline["batch"]]
    rows = session.rows("from skill_changes(?::varchar, ?::varchar, ?::varchar)", names)
    return msgspec.convert(rows, list[SkillChange]) if any(row["state"] for row in rows) else None


def skills_check(skills: list[SkillChange] | None, *, has_baseline: bool) -> Check:
    how = "Store one with: runlake ingest --skills DIR --trust KEY"
    if skills is None:
        return Check("skills", "invariant", "inconclusive", f"The batch has no inventory of skills. {how}")
    faults = [f"{it.name} is {it.state}" for it in skills if it.executable and it.state != "ok"]
    faults += [f"{it.name} gained {' and '.join(it.gained_capabilities)}" for it in skills if it.gained_capabilities]
    if faults:
        return Check("skills", "invariant", "fail", f"Skill {some(faults)}.")
    if has_baseline and skills[0].change is None:
        return Check("skills", "invariant", "inconclusive", f"The baseline has no inventory of skills. {how}")
    since = ", and none gained a capability" if has_baseline else ""
    return Check("skills", "invariant", "pass", f"Every executable skill is signed and trusted{since}.")
