"""Numbers and users' text, as every picture and page shows them."""

import math
import unicodedata
from collections.abc import Sequence

MAX_LABEL = 100


def number(x: float, digits: int = 4) -> str:
    """In significant digits, so that a vanishing gradient differs from zero."""
    return "NaN" if math.isnan(x) else f"{x + 0.0:.{digits}g}"


def span(numbers: Sequence[float]) -> str:
    """The least and the greatest."""
    if any(map(math.isnan, numbers)):
        return "NaN"
    low, high = min(numbers), max(numbers)
    return number(low) if low == high else f"{number(low, 3)} … {number(high, 3)}"


def rms(numbers: Sequence[float]) -> float:
    """The typical size: the root of the mean square."""
    return math.hypot(*numbers) / math.sqrt(len(numbers))


def count(amount: int, noun: str) -> str:
    """`1 op`, `1,200 ops`."""
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def label(text: object) -> str:
    """A user's text on one line of bounded length, with the characters that have no picture spelled out."""
    typed = str(text)
    short = typed if len(typed) <= MAX_LABEL else typed[: MAX_LABEL // 2] + "…"
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in "\ufffe\uffff" else c
        for c in short
    )
