"""A program for a back end that can neither call Python nor fall back on it, such as ONNX or a page."""

from collections.abc import Callable

from autograd.compiler.data.rows import Rows
from autograd.compiler.errors import TraceError, Unsupported
from autograd.compiler.executable import Executable
from autograd.compiler.fallback import Fallback
from autograd.compiler.specialization import Specialization
from autograd.compiler.trace.blame import users_line
from autograd.compiler.trace.guards import Guards
from autograd.compiler.trace.tracer import Reason
from autograd.custom import CustomOp

_ROWS_AT_ONCE = 256


def portable(fn: Callable[..., object], rows: Rows) -> Executable:
    """The program of all the paths that some rows take; or a TraceError."""
    python = Fallback(fn)
    try:
        rows.require_floats()
        for is_last_try in False, True:  # the first run may only fill a cache
            found, guards = Specialization(rows, is_portable=True), Guards(fn)
            for start in range(0, rows.count, _ROWS_AT_ONCE):
                if effect := found.learn(python, guards, rows[start : start + _ROWS_AT_ONCE], None):
                    break
            if not effect:
                break
            if is_last_try or not effect.may_be_once:
                raise effect.cause
        _require_no_python(found)
        _require_every_path(found)
    except Unsupported as cause:
        raise TraceError(f"this cannot be exported: {cause}") from None
    return found.build()


def _require_no_python(found: Specialization) -> None:
    graph = found.graph
    needed = [node for path in found.paths for node in [*path.outputs, *dict(path.conditions)]]
    for node, uses in enumerate(graph.uses(needed)):
        if uses and isinstance(op := graph.ops[node], CustomOp):
            line = graph.sites.describe(graph.site[node])
            raise Unsupported(f"the op {op.name!r} is Python", line, "Write it with ops.")


def _require_every_path(found: Specialization) -> None:
    seen = {tuple(path.conditions[: depth + 1]) for path in found.paths for depth in range(len(path.conditions))}
    for path in found.paths:
        for depth, (node, outcome) in enumerate(path.conditions):
            reason, place, _ = path.origins[node]
            is_choice = reason is not Reason.CHECK and found.graph.varying[node]
            if is_choice and (*path.conditions[:depth], (node, not outcome)) not in seen:
                remedy = "Use autograd.where or take; or, for an `if`, give rows that take both of its sides."
                raise Unsupported("other rows might take a path that these do not", users_line(place), remedy)
