"""What the compiler says when it cannot replay a function."""

import sys
import warnings

from autograd.source import Source, describe, is_library


class TraceError(TypeError):
    """A function can be neither compiled nor run as it is."""


class EagerWarning(UserWarning):
    """A function cannot be compiled, so it is run in Python."""


class Unsupported(BaseException):
    """Ends a trace that could not be replayed faithfully. No `except Exception` in the user's code can stop it."""

    def __init__(self, problem: str, place: Source | str, remedy: str, *, is_error: bool = False) -> None:
        if isinstance(place, Source):  # prefer the user's own line to one in an installed package
            place = next((x for x in place.chain() if not is_library(x.file) and "pandas" not in x.file), place)
        line = describe(place.file, place.line) if isinstance(place, Source) else place
        super().__init__("\n".join(filter(None, [f"{problem}.", line and f"  {line}", remedy])))
        self.is_error = is_error  # whether `compile` raises it, and does not fall back on Python


def warn(message: str) -> None:
    """Give an EagerWarning at the user's line that called into glassgrad."""
    frame, level = sys._getframe(), 1
    while frame.f_back and is_library(frame.f_code.co_filename):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EagerWarning, stacklevel=level)
