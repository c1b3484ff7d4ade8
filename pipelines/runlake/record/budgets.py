"""Usage against a run's caps."""

from collections.abc import Mapping

from runlake.record.state import BUDGET_FIELDS, State

_ROUNDING = 1 + 1e-10  # sums of money differ in their last bits with the order of adding


def plus(total: Mapping[str, float], amounts: Mapping[str, float], sign: int = 1) -> dict[str, float]:
    return {field: max(total.get(field, 0) + sign * amounts.get(field, 0), 0) for field in BUDGET_FIELDS}


def charge(state: State, usage: Mapping[str, float]) -> None:
    state.fields["budgetUsed"] = plus(state.fields["budgetUsed"], usage)


def overspent(state: State, *, with_live: bool = False) -> list[str]:
    """The resources whose cap has been passed. `with_live` counts attempts that have not ended too."""
    used = state.fields["budgetUsed"]
    for attempt_id in state["attempts"].having("active", "cancelling") if with_live else ():
        used = plus(used, state.usage[attempt_id])
    return [field for field in BUDGET_FIELDS if used[field] > state.fields["budget"].get(field, 1e300) * _ROUNDING]


def is_stopped(state: State) -> bool:
    """Whether nothing more may start, for want of budget."""
    return bool(state.fields.get("limitReached") or overspent(state))


def remaining(state: State) -> dict[str, float]:
    """What is neither used nor set aside for child runs, of each resource that has a cap."""
    caps = state.fields["budget"]
    left = plus(caps, plus(state.fields["budgetUsed"], state.fields["budgetReserved"]), -1)
    return {field: amount for field, amount in left.items() if field in caps}
