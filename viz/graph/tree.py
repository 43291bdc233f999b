"""The tree of what contains what: calls of modules and functions, loop iterations, statements, and ops.

A drawing is a cut through this tree, and a page moves up and down it.
"""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

import autograd
import nn
from autograd import Value
from autograd.graph import origin
from autograd.source import Call, is_ours, span_at
from viz.graph.code import Context, assigned, context
from viz.graph.user_code import UserCode

Kind = Literal["module", "function", "composite", "iteration", "statement", "run", "op"]
Position = tuple[float, ...]  # offsets: in a function, and then in the comprehensions within it

_COMPOSITES = {*autograd.__all__, *nn.__all__} - {"dot", "sum", "take", "leaky_relu", "fit", "predict", "gradcheck"}
_GENERATOR = "<genexpr>"  # the one kind of comprehension that runs in a call of its own
_Inner = tuple[ast.AST | None, Call | None]  # the next loop in, and the call that runs it, if it has its own


class Part:
    """Something that ran. Its `key` is the same for its repeats, and `ordinal` counts those before it in its parent."""

    __slots__ = ("children", "key", "kind", "node", "ordinal", "parent", "subject")

    def __init__(self, kind: Kind, key: Hashable, subject: Any, parent: Part | None, node: int = -1) -> None:
        self.kind, self.key, self.parent, self.ordinal = kind, key, parent, 0
        self.subject = subject  # a module, a code object, a loop or a statement
        self.node = node  # for an op, its own; else the last within it
        self.children: list[Part] = []
        if parent:
            parent.children.append(self)

    def walk(self) -> Iterator[Part]:
        """This part and all within it, in order."""
        stack = [self]
        while stack:
            yield (part := stack.pop())
            stack += part.children[::-1]

    def nodes(self) -> list[int]:
        return [part.node for part in self.walk() if part.kind == "op"]

    def chain(self) -> list[Part]:
        """This part and those that it amounts to: down through every only child."""
        parts = [self]
        while len(parts[-1].children) == 1:
            parts.append(parts[-1].children[0])
        return parts

    def ancestors(self) -> Iterator[Part]:
        part = self.parent
        while part:
            yield part
            part = part.parent

    @property
    def is_call(self) -> bool:
        return self.kind in ("module", "function", "composite")


class _Loop:
    """Where a loop has got to. Going back in the code means that it has gone round."""

    def __init__(self) -> None:
        self.iteration: Part | None = None
        self.position: Position = ()
        self.inner: _Inner = None, None
        self.has_several_sites = False


class Tree:
    """Built from each node's chain of calls, and from the source text where there is any."""

    def __init__(self, nodes: Sequence[Value], inputs: Sequence[Sequence[int]]) -> None:
        self.root, self._nodes, self._inputs = Part("function", None, None, None), nodes, inputs
        self.ops: dict[int, Part] = {}
        self._holders: dict[Call | None, Part] = {None: self.root}  # what each call's own ops go into
        self._contexts: dict[tuple[int, int], Context] = {}
        self._statements: dict[tuple[Part, Call, object], Part] = {}
        self._loops: dict[tuple[Part, Call, object], _Loop] = defaultdict(_Loop)
        self._repeats: dict[Any, list[Part]] = {}
        self._sequences: dict[Part, bool] = {}
        self._single: dict[Part, bool] = {}
        self.call_of: dict[object, Call] = {}  # one that ran each statement
        self.user_code = UserCode(nodes)
        for number, node in enumerate(nodes):
            if node.op:
                call, offset = origin(node)
                parent = self._place(call, offset, node.op)
                self.ops[number] = Part("op", (node.op, id(call.code), offset), None, parent, number)
        self._finish()

    def context(self, call: Call, offset: int) -> Context:
        """What surrounds a place in the user's code."""
        key = id(call.code), offset
        if key not in self._contexts:
            self._contexts[key] = context(call.code, span_at(call.code, offset))
            self.call_of[self._contexts[key].statement] = call
        return self._contexts[key]

    def _place(self, call: Call, offset: int, op: str = "") -> Part:
        """The part that holds an op, or a call, that `call` makes at `offset`."""
        if not self.user_code.includes(call):
            return self._holder(call)
        here, frame = self.context(call, offset), call
        position: Position = (offset, float("inf"))
        with_frames = [x for x in here.levels if isinstance(x, ast.GeneratorExp)]
        runs: dict[ast.AST | None, Call] = {}  # the call that is running each comprehension
        while frame.code.co_name == _GENERATOR and (outer := _defining_call(frame)):
            runs |= {with_frames.pop(): frame} if with_frames else {}
            position, frame = (outer[1], *position), outer[0]
        part = self._holder(frame)
        is_running_total = op == "add" and isinstance(here.expression, ast.Call)
        for depth, level in enumerate(here.levels):
            if level is here.statement:
                part = self._statement(part, frame, level)
            else:
                inner = next((x for x in here.levels[depth + 1 :] if x is not here.statement), None)
                part = self._iteration(part, frame, level, position, (inner, runs.get(inner)), is_running_total)
        # The additions of Python's sum come between its terms, but belong together.
        return self._statement(part, frame, here.expression) if is_running_total else part

    def _statement(self, parent: Part, call: Call, statement: object) -> Part:
        key = parent, call, statement
        if key not in self._statements:
            self._statements[key] = Part("statement", statement, statement, parent)
        return self._statements[key]

    def _iteration(
        self, parent: Part, call: Call, loop: ast.AST, position: Position, inner: _Inner, stays: bool
    ) -> Part:
        state = self._loops[parent, call, loop]
        repeats_alone = position == state.position and not state.has_several_sites and not stays
        is_back = position < state.position or repeats_alone
        # If one run of a loop further in holds this place and the last, it is that loop which has gone round.
        is_further_in = inner[0] is not None and inner[0] is state.inner[0]
        if state.iteration is None or (inner[1] is not state.inner[1] if is_further_in else is_back):
            state.iteration = Part("iteration", loop, loop, parent)
        state.has_several_sites |= bool(state.position) and position != state.position
        if not stays:
            state.position, state.inner = position, inner
        return state.iteration

    def _holder(self, call: Call) -> Part:
        unknown, outer = [], call
        while outer not in self._holders:
            unknown.append(outer)
            outer = outer.caller  # type: ignore[assignment]
        for each in reversed(unknown):
            is_inline = each.code.co_name == _GENERATOR and self.user_code.includes(each)
            if is_inline or (self.user_code.includes(each) and self.user_code.begins_at(each)):
                self._holders[each] = self.root
            else:
                around = self._place(each.caller, each.offset) if each.caller is not None else self.root
                self._holders[each] = self._opened(each, around)
        return self._holders[call]

    def _opened(self, call: Call, around: Part) -> Part:
        """A part for a call; or the part around it, if it only passes the work on."""
        name, module = call.code.co_name, call.module
        if module is not None:
            is_again = any(x.subject is module for x in [around, *around.ancestors()][:3])  # as by super().__call__
            return around if is_again else Part("module", id(module), module, around)
        if not self.user_code.includes(call):
            is_public = name in _COMPOSITES and call.code.co_qualname == name and is_ours(call.code.co_filename)
            return Part("composite", name, call.code, around) if is_public else around
        is_body = name in ("forward", "__call__") and around.kind == "module"
        return around if is_body or name == "<lambda>" else Part("function", id(call.code), call.code, around)

    def _finish(self) -> None:
        parts = list(self.root.walk())
        for part in reversed(parts):
            if part.kind != "op":
                part.children = sorted((x for x in part.children if x.node >= 0), key=lambda x: x.node)
                part.node = part.children[-1].node if part.children else -1
                if any(child.kind != "op" for child in part.children):
                    self._gather_runs(part)
                counts: dict[Hashable, int] = {}
                for child in part.children:
                    child.ordinal = counts[child.key] = counts.get(child.key, -1) + 1

    def _gather_runs(self, part: Part) -> None:
        """One op on each number of a list, as between the layers of a Sequential, is one part."""
        runs, part.children = [list(run) for _, run in groupby(part.children, lambda child: child.key)], []
        for run in runs:
            if run[0].kind == "op" and len(run) > 2:
                whole = Part("run", (run[0].key, len(part.children)), None, part, run[-1].node)
                whole.children = run
                for child in run:
                    child.parent = whole
            else:
                part.children += run

    @cached_property
    def calls(self) -> list[Part]:
        """Every call of a module or a function, in the order that they began."""
        return [part for part in self.root.walk() if part.is_call and part.subject is not None]

    def repeats(self, part: Part) -> list[Part]:
        """A part and its repeats."""
        if (part.parent, part.key) not in self._repeats:
            for sibling in part.parent.children if part.parent else [part]:
                self._repeats.setdefault((part.parent, sibling.key), []).append(sibling)
        return self._repeats[part.parent, part.key]

    def target_of(self, part: Part) -> str:
        """The variable that a statement assigns, if it is just one."""
        names = assigned(part.subject) if part.kind == "statement" else {}
        return next(iter(names.values())) if len(names) == 1 else ""

    def has_one_result(self, part: Part) -> bool:
        """Whether all the nodes of a part lead to its last."""
        if part not in self._single:
            nodes = part.nodes()
            self._single[part] = len(set(nodes).difference(*map(self._inputs.__getitem__, nodes))) == 1
        return self._single[part]

    def is_sequence(self, part: Part) -> bool:
        """Whether each repeat of a part builds on the one before, other than by adding to a total."""
        repeats = self.repeats(part)
        if len(repeats) < 2:
            return False
        if repeats[0] not in self._sequences:
            earlier, later = set(repeats[-2].nodes()), repeats[-1].nodes()
            users = [node for node in later if not earlier.isdisjoint(self._inputs[node])]
            is_total = users == [max(later)] and len(later) > 1 and self._nodes[users[0]].op in ("add", "sub")
            self._sequences[repeats[0]] = bool(users) and not is_total
        return self._sequences[repeats[0]]


def _defining_call(comprehension: Call) -> tuple[Call, int] | None:
    """The call in whose code a comprehension is written, and its offset. Other calls may be running it."""
    inner = comprehension
    while inner.caller is not None:
        if any(x is comprehension.code for x in inner.caller.code.co_consts):
            return inner.caller, inner.offset
        inner = inner.caller
    return None
