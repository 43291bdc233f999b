"""An optimizer's rule as machine code."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from autograd import EagerWarning
from autograd.context import Bookkeeping
from autograd.interface import Stepper, UpdateRule
from autograd.interop.dtypes import Integers
from autograd.op import Number
from autograd.storage import Vector

_MOST_FORMS = 20  # of one rule, that are compiled

type Groups = list[tuple[Integers, UpdateRule]]  # the places of each group's parameters, and their rule


class CompiledRule(Bookkeeping):
    """What has been worked out from an optimizer's parameters and settings."""

    def __init__(self) -> None:
        self.vector: Vector | None = None
        self.settings: object = None  # those for which `groups` was traced
        self.groups: Groups | None = None
        self.is_refused = False
        self._steppers: dict[object, Stepper] = {}

    def trace(
        self, rule: Callable[..., Sequence[Number]], update: Callable[..., Number], fields: int,
        settings: list[list[float]], sizes: list[int],
    ) -> None:  # fmt: skip
        """Set `groups`; or give a warning that names the user's `update`, and refuse from now on."""
        is_new = self.groups is None and update.__module__ != "nn.optim.rules"
        try:
            rules = [(UpdateRule.if_repeatable if is_new else UpdateRule)(rule, fields, each) for each in settings]
        except (TypeError, AttributeError) as error:
            self.is_refused, self.groups = True, None
            place = f'File "{update.__code__.co_filename}", line {update.__code__.co_firstlineno}'
            warnings.warn(
                f"this update rule runs in Python, which is much slower: {error}.\n  {place}\n"
                "Write it with the ops of autograd alone.",
                EagerWarning,
                skip_file_prefixes=(str(Path(__file__).parents[1]),),
            )
        else:
            self.groups = list(zip(np.split(np.arange(sum(sizes)), np.cumsum(sizes)), rules, strict=False))

    def stepper(self, groups: Groups) -> Stepper | None:
        """None, if the rule has taken too many different forms."""
        key = tuple([rule.key for _, rule in groups])
        if key not in self._steppers and len(self._steppers) < _MOST_FORMS:
            self._steppers[key] = Stepper(sum(len(places) for places, _ in groups), groups)
        return self._steppers.get(key)
