"""The limit on a function's paths, and foreseeing that it will be passed."""

from collections.abc import Callable, Sequence

import numpy as np

from autograd.compiler.errors import Unsupported
from autograd.compiler.trace import remedies
from autograd.compiler.trace.blame import users_line
from autograd.compiler.trace.paths import Path
from autograd.compiler.trace.tracer import MAX_NODES, Origin, Reason
from autograd.interop.dtypes import Floats

MAX_PATHS = 128


def check(known: Sequence[Path], new: Path, nodes: int, evaluate: Callable[[list[int]], Floats]) -> None:
    """Raise Unsupported if there are, or will be, too many paths. `evaluate` gives some nodes for many rows."""
    if not known:
        return
    if len(known) == MAX_PATHS or (len(known) == 1 and _expected_paths(known[0], new, evaluate) > MAX_PATHS):
        raise blame(f"the rows take more than {MAX_PATHS} paths", known, new)
    if nodes > MAX_NODES:
        raise blame(f"the rows take paths of more than {MAX_NODES:,} nodes in all", known, new)


def _expected_paths(first: Path, second: Path, evaluate: Callable[[list[int]], Floats]) -> int:
    """If two paths make the same choices with other outcomes, every mix of outcomes in the data will be a path."""
    choices, others = _choices(first), _choices(second)
    if not choices or [x.place.span for x in choices] != [x.place.span for x in others]:
        return 2
    numbers = evaluate([x.subject for x in choices])
    is_key = [x.reason is Reason.LOOKUP for x in choices]
    return len(np.unique(np.where(is_key, numbers, numbers != 0), axis=0))


def _choices(path: Path) -> list[Origin]:
    return [origin for origin in path.origins.values() if origin.reason is not Reason.CHECK]


def blame(problem: str, known: Sequence[Path], new: Path) -> Unsupported:
    """Names the condition at which a new path leaves the others."""
    seen = {condition for path in known for condition in path.conditions}
    node = next((node for node, outcome in new.conditions if (node, outcome) not in seen), None)
    origin = next(iter(_choices(new)), None) if node is None else new.origins.get(node)
    if origin is None:
        return Unsupported(f"{problem}, one for each length", "", remedies.LENGTHS)
    if origin.reason is Reason.LOOKUP:
        return Unsupported(f"{problem}, one for each key", users_line(origin.place), remedies.LOOKUP)
    return Unsupported(problem, users_line(origin.place), remedies.BRANCH)
