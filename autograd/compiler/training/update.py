"""An optimizer's update rule as IR: traced once on symbols, and then applied to any slots."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import (
    LINE,
    Instruction,
    Map,
    Product,
    Program,
    Statement,
    assign,
    flattened,
    halves,
    mask,
)
from autograd.compiler.ir.terms import Apply, Load, Term, fold, rebuilt
from autograd.compiler.trace.guards import Guards
from autograd.compiler.trace.observed import ObservedRun
from autograd.interop.dtypes import Integers
from autograd.op import real

STEPS, CHECK = 0, 2  # places among the `shared` slots
_MOST_RUNS = 12  # of neighbouring slots, each of which gets its own vector loop


class UpdateRule:
    """`update(w, grad, state, t, settings)` gives the new weight, and then the new state. It may branch on settings."""

    def __init__(self, update: Callable[..., Sequence[Any]], fields: int, settings: Sequence[float]) -> None:
        numbers = [None] * (3 + fields) + list(settings)
        w, grad, t, *rest = [Load(np.array([i]), number) for i, number in enumerate(numbers)]
        results = update(w, grad, rest[:fields], t, rest[fields:])
        self.fields, self.settings = fields, list(settings)
        self.results: list[Term] = [x if isinstance(x, (Load, Apply)) else real(x) for x in results]

        # Equal for two rules that compute the same, whatever their settings hold.
        steps: list[Any] = []

        def note(op: Any, *args: Any) -> str:
            steps.append((op, *args))
            return str(len(steps))

        self.key = (*fold(self.results, lambda load: f"input {load.index[0]}", note), *steps)

    @classmethod
    def if_repeatable(cls, update: Callable[..., Sequence[Any]], fields: int, settings: Sequence[float]) -> UpdateRule:
        """For a rule of the user's. Raises TypeError if it uses chance, or has any other effect."""
        run = ObservedRun(Guards(update))
        with run.watching():
            rule = cls(update, fields, settings)
        if run.effect or run.draws:
            raise TypeError(str(run.effect).partition(".\n")[0] if run.effect else "it draws random numbers")
        return rule

    def applied(self, w: Integers, grad: Term, state: Integers, shared: Integers, check: int) -> Map:
        """The rule on some weights. `shared` is the slots of t and of the settings."""
        t, *settings = [Load(np.full(w.shape, slot)) for slot in shared]
        given: list[Any] = [Load(w), grad, t, *map(Load, state), *settings]
        results = fold(self.results, lambda load: given[load.index[0]], rebuilt)
        olds = [given[0], *given[3:]]
        changes = [Statement(old.index, new) for old, new in zip(olds, results, strict=False) if new is not old]
        # This comes first, so that every number is read before any is overwritten.
        everything = sum((statement.value for statement in changes), grad)
        return Map((Statement(np.full(w.shape, check), everything * 0.0, rules.add), *changes))


type UpdateGroup = tuple[Integers, UpdateRule]  # some of an optimizer's parameters, by their places, and their rule


class Updater:
    """The code of one step, and the slots that it needs besides those of the weights and their gradients.

    If the program takes a batch `at_once`, a matrix is updated by the very product that gives its gradient. With two
    `threads`, each has a copy of the slots, and updates half of the weights in both. `mirror` names the second copy.
    """

    def __init__(
        self, program: Program, w: Integers, grad: Integers, groups: Sequence[UpdateGroup], clips: bool,
        at_once: bool = False, threads: int = 1,
    ) -> None:  # fmt: skip
        mirrored = 1 + int(np.concatenate([w, grad, program.outputs["totals"]]).max()) if threads > 1 else 0
        program, self.mirror = program.with_block(mirrored, False)
        fields, sizes = groups[0][1].fields, [len(rule.settings) for _, rule in groups]
        program, state = program.aligned().with_block(fields * (stride := len(w) + -len(w) % LINE), False)
        program, checks = program.with_block(2 * LINE, False)  # a sum for each thread
        self.program, self.shared = program.with_block(4 + sum(sizes), False)  # t, the limit, check, norm², settings
        self.state = state.reshape(fields, stride)[:, np.argsort(np.argsort(w))]  # in the order of the weights
        t, limit, check, square = self.shared[:4, None]
        self.check, self._w, self._grad = int(check[0]), w, grad

        self.before: list[Instruction] = [assign(t, Load(t) + 1), assign(checks, 0.0), assign(self.shared[2:4], 0.0)]
        self.after: list[Instruction] = [assign(check.repeat(2 * LINE), Load(checks), rules.add)]
        if threads > 1:
            self.after.append(assign(totals := program.outputs["totals"], Load(self.mirror[totals]), rules.add))
        if clips:
            for run in _runs(w, np.arange(len(w))):
                self.after.append(assign(square.repeat(len(run)), self._gradient(run) ** 2, rules.add))
            self.after.append(assign(check, Load(square) * 0.0, rules.add))
        gradient = program.outputs.get("gradient", grad)
        self.by_thread = [list[Instruction]() for _ in range(threads)]
        is_later = mask(len(self.program.block), [gradient[halves(len(gradient))[1]]] * (threads - 1))[grad]

        lone = self._assign_gradients(gradient) if at_once else []
        for (places, rule), settings in zip(groups, np.split(self.shared[4:], np.cumsum(sizes)), strict=False):
            shared = np.append(t, settings)
            left = self._fuse(lone if threads == 1 and not clips else [], places, rule, shared, int(checks[0]))
            for thread, code in enumerate(self.by_thread):
                for run in _runs(w, left[is_later[left] == thread]):
                    step_gradient = self._gradient(run)
                    if clips:
                        norm = rules.sqrt(Load(square.repeat(len(run))))
                        step_gradient = step_gradient * rules.minimum(Load(limit.repeat(len(run))) / (norm + 1e-6), 1.0)
                    later, sums = (self.after, self.check) if clips else (code, int(checks[LINE * thread]))
                    later.append(
                        self._in_both(rule.applied(w[run], step_gradient, self.state[:, run], shared, sums), w[run])
                    )

    def _gradient(self, places: Integers) -> Any:
        """The gradient of some weights, over the whole batch."""
        slots = self._grad[places]
        return Load(slots) + Load(self.mirror[slots]) if self.mirror.size else Load(slots)

    def _in_both(self, update: Map, w: Integers) -> Map:
        """Each new weight goes to the second copy too."""
        weights = [each for each in update.statements if self.mirror.size and each.target[0] == w[0]]
        return Map((*update.statements, *(Statement(self.mirror[each.target], each.value) for each in weights)))

    def _assign_gradients(self, gradient: Integers) -> list[Product]:
        """Find the products that alone give some gradients. They need not add to them, nor anything clear them."""
        code, size = [each for stage in self.program.stages() for each in stage], len(self.program.block)
        sums, is_gradient = np.zeros(size, int), mask(size, [gradient])  # how many instructions add to each slot
        for one in flattened(code):
            for index in [s.target for s in one.statements if s.combine] if isinstance(one, Map) else one.writes:
                np.add.at(sums, index, 1)
        lone = {
            each: replace(each, combine=None)
            for each in self.program.stages()[1]
            if isinstance(each, Product) and ((sums[each.out] == 1) & is_gradient[each.out]).all()
        }
        assigned = mask(size, [each.out for each in lone])

        def changed(each: Any) -> list[Instruction]:
            if not isinstance(each, Map):
                return [lone.get(each, each)]
            kept = tuple(statement for statement in each.statements if not assigned[statement.target].all())
            return [replace(each, statements=kept)] if kept else []

        self.program = replace(self.program, code=tuple(x for each in code for x in changed(each)))
        return list(lone.values())

    def _fuse(
        self, products: list[Product], members: Integers, rule: UpdateRule, shared: Integers, checks: int
    ) -> Integers:
        """Hand what can be to some products. Returns the places of the other parameters."""
        code, size = list(self.program.code), len(self.program.block)
        place_of, is_left, read_later = np.full(size, -1), mask(len(self._w), [members]), np.zeros(size, bool)
        place_of[self._grad[members]] = members
        for position, each in reversed(list(enumerate(code))) if products else ():
            if isinstance(each, Product) and each in products:
                places = place_of[each.out]
                w, state = self._w[places], self.state[:, places]
                is_whole = (places >= 0).all() and not read_later[[w, each.out]].any()
                fills_vectors = 4 * (-places.shape[1] % 8) <= places.shape[1]
                if is_whole and fills_vectors and (np.diff([each.out, w, *state]) == 1).all():
                    code[position] = replace(each, then=rule.applied(w, Load(each.out), state, shared, checks))
                    is_left[places] = False
            for index in each.reads:
                read_later[index] = True
        self.program = replace(self.program, code=tuple(code))
        return np.flatnonzero(is_left)

    @staticmethod
    def numbers(groups: Sequence[UpdateGroup], steps: int, limit: float = 0.0) -> list[float]:
        """What the `shared` slots must hold."""
        return [steps, limit, 0.0, 0.0, *[number for _, rule in groups for number in rule.settings]]


def _runs(slots: Integers, places: Integers) -> list[Integers]:
    ordered = places[np.argsort(slots[places])]
    runs = np.split(ordered, np.flatnonzero(np.diff(slots[ordered]) != 1) + 1)
    return [run for run in (runs if len(runs) <= _MOST_RUNS else [ordered]) if len(run)]
