"""An optimizer's parameters, and the groups of them that have settings of their own."""

import math
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Set
from typing import Any

import numpy as np

from autograd import Value
from autograd.op import real

type Parameters = Iterable[Value | np.ndarray] | Iterable[Mapping[str, Any]]


class ParameterGroup(MutableMapping[str, Any]):
    """Like one of PyTorch's `param_groups`. A setting that it has not been given is the optimizer's."""

    def __init__(self, optimizer: Any, parameters: list[Value]) -> None:
        self._optimizer, self.parameters = optimizer, parameters
        self.own: dict[str, float] = {}

    def __getitem__(self, name: str) -> Any:
        if name == "params":
            return list(self.parameters)
        if name == "betas":
            return self["beta1"], self["beta2"]
        if name not in self._optimizer.setting_names:
            raise KeyError(name)
        return self.own[name] if name in self.own else getattr(self._optimizer, name)

    def __setitem__(self, name: str, number: Any) -> None:
        if name == "betas":
            self["beta1"], self["beta2"] = number
        elif name not in self._optimizer.setting_names:
            raise ValueError(
                f"a group cannot set {name!r}: the settings are {', '.join(self._optimizer.setting_names)}"
            )
        elif len(self._optimizer.param_groups) == 1:
            setattr(self._optimizer, name, setting(name, number))
        else:
            self.own[name] = setting(name, number)

    def __delitem__(self, name: str) -> None:
        del self.own[name]

    def __iter__(self) -> Iterator[str]:
        return iter(["params", *self._optimizer.setting_names])

    def __len__(self) -> int:
        return 1 + len(self._optimizer.setting_names)

    def __repr__(self) -> str:
        return repr({**self, "params": f"{len(self.parameters):,} Values"})


def as_groups(given: Parameters) -> list[Mapping[str, Any]]:
    """Values, or dicts that each have some as "params", as such dicts."""
    items: list[Any] = _in_order(given)
    groups = items if items and all(isinstance(x, Mapping) for x in items) else [{"params": items}]
    if any("params" not in group for group in groups):
        raise ValueError('each group of parameters is a dict with the key "params"')
    groups = [{**group, "params": distinct_leaves(group["params"])} for group in groups]
    everything = [x for group in groups for x in group["params"]]
    if not everything:
        raise ValueError("an optimizer needs at least one parameter, but got none")
    if len(groups) > 1 and len(set(everything)) < len(everything):
        raise ValueError("a parameter is in more than one group")
    return groups


def distinct_leaves(parameters: Iterable[Value] | Value) -> list[Value]:
    """Some parameters, each once. An Array stands for its entries."""
    listed = [parameters] if isinstance(parameters, Value) else _in_order(parameters)
    values = [x for item in listed for x in (item.ravel().tolist() if isinstance(item, np.ndarray) else [item])]
    for value in values:
        if not isinstance(value, Value):
            raise TypeError(f"a parameter is a Value, but got a {type(value).__name__}")
        if value.op is not None:
            raise ValueError(f"a parameter is a leaf, but this Value was computed by {value.op}.\n  {value.source}")
    return list(dict.fromkeys(values))


def _in_order(things: Any) -> list[Any]:
    if not isinstance(things, Iterable):
        raise TypeError(f"expected Values, such as model.parameters(), but got a {type(things).__name__}")
    if isinstance(things, Set) and not hasattr(things, "mapping"):
        raise TypeError("a set has no order, so a saved optimizer would not match its parameters: give a list")
    return list(things)


def setting(name: str, given: object) -> float:
    """A setting as a float, if it is in range."""
    number, limit = real(given), 1 if name in ("beta1", "beta2") else math.inf
    if not 0 <= number < limit:
        raise ValueError(f"{name} must be at least 0 and below {limit}, but is {given}")
    return number
