"""Catching random draws in a traced function. Two runs can agree by luck, so watch the generators too."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType
from typing import Any

import numpy as np

from autograd.compiler.errors import is_library, refusal

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_MAKERS = {"default_rng", "Generator", "RandomState", "Random", "SystemRandom", "secrets"}


class _Drawn(BaseException):
    """Leaves the user's function at the first draw, past any `except Exception`."""


@contextmanager
def refuse_chance(generators: Sequence[Any], words: Iterable[str], rerun: Callable[[], object]) -> Iterator[None]:
    """Raise a TraceError if the block draws from `generators`, from a global one, or from a new one with no seed.

    `words` are the names in the user's code.
    """
    before = _states(generators)
    yield
    has_system = any(isinstance(generator, random.SystemRandom) for generator in generators)
    if _states(generators) != before or has_system or not _MAKERS.isdisjoint(words):
        # Another thread may be the one that drew, but it would not do so twice at the very same line.
        first = _first_draw(generators, rerun)
        if first and (second := _first_draw(generators, rerun)) and first[0] == second[0]:
            raise refusal(
                "a random draw would be frozen into the compiled function",
                "Pass the random numbers as arguments, or use autograd.uniform or nn.Dropout.",
                [first[1:], *walk_stack(first[1])],
            )


def _states(generators: Sequence[Any]) -> list[object]:
    def state(generator: Any) -> object:
        if isinstance(generator, np.random.Generator):
            return repr(generator.bit_generator.state)
        if hasattr(generator, "get_state"):
            _, key, *position = generator.get_state()
            return key.tobytes(), position
        return generator.getstate()

    stateful = [generator for generator in generators if not isinstance(generator, random.SystemRandom)]
    return [state(generator) for generator in (random, np.random, *stateful)]


def _takes_entropy(frame: FrameType) -> bool:
    """Whether a call is about to get random bits from the system, as NumPy also does through `random`."""
    name = frame.f_code.co_qualname if frame.f_globals is vars(random) else ""
    return name.startswith("SystemRandom.") or (name == "Random.seed" and frame.f_locals["a"] is None)


def _first_draw(generators: Sequence[Any], rerun: Callable[[], object]) -> tuple[int, FrameType, int] | None:
    """Run the user's code a line at a time until it draws: how many lines ran, and the last one."""
    before = _states(generators)
    latest: tuple[int, FrameType, int] | None = None

    def at_line(frame: FrameType, event: str, argument: object) -> Any:
        nonlocal latest
        in_library = is_library(frame.f_code.co_filename)
        if latest and (_takes_entropy(frame) if in_library else moved and _states(generators) != before):
            raise _Drawn
        if in_library:
            return None
        at = frame.f_back if event == "return" and frame.f_back else frame
        latest = (latest[0] + 1 if latest else 0, at, at.f_lineno)
        return at_line

    rerun()  # reading the states at every line is slow, so see first whether there is any need
    moved, before = _states(generators) != before, _states(generators)
    debugger = sys.gettrace()
    sys.settrace(at_line)
    try:
        rerun()
    except _Drawn:
        return latest
    finally:
        sys.settrace(debugger)
    return None
