"""An optimizer's settings, such as `lr`: attributes that can be changed, but not misspelt."""

import difflib
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any, Self

from nn.optim.groups import ParameterGroup, setting


class Settings:
    """The part of Optimizer that holds them."""

    _names: tuple[str, ...] = ()
    param_groups: list[ParameterGroup]

    @property
    def setting_names(self) -> tuple[str, ...]:
        return self._names

    @property
    def has_computed_settings(self) -> bool:
        """Whether a setting is a property, which may then differ at each step."""
        return any(hasattr(getattr(type(self), name, None), "__get__") for name in self._names)

    def _of_each_group(self) -> list[list[float]]:
        return [[setting(name, group[name]) for name in self._names] for group in self.param_groups]

    def _with(self, settings: Sequence[object]) -> Self:
        """A twin that has these settings, even where the class computes one as a property."""
        kind = type(self)
        if self.has_computed_settings:
            kind = type(kind.__name__, (kind,), dict.fromkeys(self._names))
        twin = object.__new__(kind)
        vars(twin).update(vars(self), **dict(zip(self._names, settings, strict=True)))
        return twin

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._names:
            if any(name in group.own for group in getattr(self, "param_groups", ())):
                raise ValueError(f"a group has its own {name}: set group[{name!r}] for each of optimizer.param_groups")
        elif self._names and not hasattr(self, name) and not _is_method_of(self, sys._getframe(1)):
            near = ["lr"] if "rate" in name.lower() else difflib.get_close_matches(name.lower(), self._names, 1)
            if near or name in ("momentum", "betas", "alpha", "decay", "step_size"):
                hint = f"Did you mean {near[0]}?" if near else f"Its settings are {', '.join(self._names)}."
                raise AttributeError(
                    f"{type(self).__name__} has no setting {name}, so this would have no effect. {hint}"
                )
        super().__setattr__(name, value)


def _is_method_of(optimizer: Settings, frame: FrameType) -> bool:
    code = frame.f_code
    return "." in code.co_qualname and code.co_argcount > 0 and frame.f_locals.get(code.co_varnames[0]) is optimizer
