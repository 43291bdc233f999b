"""Numbers and users' text, as every picture and page shows them."""

import math
import sys
import unicodedata
from collections.abc import Sequence

MAX_LABEL = 100
_IN_ASCII = str.maketrans(
    {"·": "*", "×": "x", "−": "-", "≤": "<=", "≥": ">=", "≠": "!=", "…": "...", "Φ": "Phi", "φ": "phi"}
    | {"∂": "d", "⊙": "*", "ᵀ": ".T", "²": "^2"}
)


def number(x: float, digits: int = 4) -> str:
    """In significant digits, so that a vanishing gradient differs from zero."""
    return "NaN" if math.isnan(x) else f"{x + 0.0:.{digits}g}"


def span(numbers: Sequence[float], digits: int = 4) -> str:
    """The least and the greatest."""
    if any(map(math.isnan, numbers)):
        return "NaN"
    low, high = min(numbers), max(numbers)
    return number(low, digits) if low == high else f"{number(low, min(digits, 3))} … {number(high, min(digits, 3))}"


def rms(numbers: Sequence[float]) -> float:
    """The typical size: the root of the mean square."""
    return math.hypot(*numbers) / math.sqrt(len(numbers))


def count(amount: int, noun: str) -> str:
    """`1 op`, `1,200 ops`."""
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def printable(words: str) -> str:
    """Some text in characters that standard output can take, which on Windows may be few."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        words.encode(encoding)
    except UnicodeEncodeError:
        return words.translate(_IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return words


def label(text: object, most: int = MAX_LABEL) -> str:
    """A user's text on one line of bounded length, with the characters that have no picture spelled out."""
    typed = str(text)
    short = typed if len(typed) <= most else typed[: most // 2] + "…"
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in "\ufffe\uffff" else c
        for c in short
    )
