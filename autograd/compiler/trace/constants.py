"""Which of a function's plain numbers are written into its machine code, and which are inputs of it.

A number that changes between calls, such as an annealed temperature, must be an input, or each change would need a new
compilation. A float that a variable, an attribute or a dict holds is taken for one from the start. Any other, such as
`1 / T`, becomes one once two traces have differed in it.
"""

from collections.abc import Hashable

from autograd.value import Value


class Constants:
    """Numbers are told apart by their sites: the places in the code that use them."""

    def __init__(self, may_vary: bool = True) -> None:
        self.may_vary = may_vary
        self.varying_sites: set[int] = set()
        self._seen: dict[int, set[float]] = {}
        self._inputs: dict[Hashable, Value] = {}

    def input_for(self, key: Hashable, number: float) -> Value:
        """The leaf that feeds such a number to the program, now holding it."""
        if key not in self._inputs:
            self._inputs[key] = Value(number)
        self._inputs[key]._data = number
        return self._inputs[key]

    def remember(self, used: dict[int, set[float]]) -> None:
        """Note the numbers that a trace used."""
        for site, numbers in used.items():
            self._seen.setdefault(site, set()).update(numbers)

    def vary_those_that_differ(self, used: dict[int, set[float]]) -> bool:
        """From now on, take as inputs the numbers in which this trace differs from earlier ones. Are there any?"""
        sites = {site for site, numbers in used.items() if not numbers <= self._seen.get(site, numbers)}
        self.varying_sites |= sites
        return self.may_vary and bool(sites)

    def restart(self) -> None:
        """Forget the traces so far, but not which sites vary."""
        self._seen.clear()
        self._inputs.clear()
