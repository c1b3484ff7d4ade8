"""Numbers as a gate's messages and the report show them."""


def percent(rate: float) -> str:
    """One decimal at most, and never 0% or 100% for a rate that is neither."""
    text = f"{rate * 100:.1f}".removesuffix(".0")
    return {"0": "<0.1%", "100": ">99.9%"}[text] if text in ("0", "100") and 0 < rate < 1 else f"{text}%"


def points(change: float) -> str:
    return f"{abs(change) * 100:.1f}".removesuffix(".0") + " points"


def signed(change: float) -> str:
    """Percentage points, with a sign."""
    text = f"{abs(change) * 100:.1f}".removesuffix(".0")
    return text if text == "0" else ("+" if change > 0 else "−") + text


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:,.6g}"


def p_value(p: float) -> str:
    return "p<0.0001" if p < 1e-4 else f"p={p:.2g}"


def rounded(value: float) -> float:
    """Twelve digits: all that libraries agree on from one machine to the next."""
    return float(f"{value:.12g}")
