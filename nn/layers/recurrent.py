"""Cells that carry a memory from one step of a sequence to the next. Call one in a loop over the steps."""

from collections.abc import Sequence

from autograd import Scalar, Value, dot
from nn.layers.weights import Seed, generator_for, uniform_weights
from nn.module import Module
from nn.samples import Sample, flatten, inputs_of, whole_number


class _Cell(Module):
    gates: int

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True, seed: Seed = None) -> None:
        self.input_size, self.hidden_size = (
            whole_number("input_size", input_size),
            whole_number("hidden_size", hidden_size),
        )
        generator, rows = generator_for(seed), self.gates * hidden_size
        self.weight_ih = uniform_weights(generator, hidden_size, rows, input_size)
        self.weight_hh = uniform_weights(generator, hidden_size, rows, hidden_size)
        self.bias_ih = uniform_weights(generator, hidden_size, rows) if bias else None
        self.bias_hh = uniform_weights(generator, hidden_size, rows) if bias else None

    def _memory(self, given: Sample | None) -> Sequence[Scalar]:
        memory = [0.0] * self.hidden_size if given is None else flatten(given)
        if len(memory) != self.hidden_size:
            raise ValueError(f"{self!r} has a memory of {self.hidden_size} numbers, but was given {len(memory)}")
        return memory

    def _by_gate(self, weight: list[list[Value]], bias: list[Value] | None, x: Sequence[Scalar]) -> list[list[Value]]:
        """`weight @ x + bias`, cut into a part for each gate."""
        totals = [dot(row, x) if bias is None else dot(row, x) + bias[i] for i, row in enumerate(weight)]
        return [totals[start : start + self.hidden_size] for start in range(0, len(totals), self.hidden_size)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.input_size} -> {self.hidden_size})"


class GRUCell(_Cell):
    """A gated recurrent unit, as in PyTorch: `h = cell(x, h)`. With no `h`, it starts from zeros."""

    gates = 3

    def forward(self, x: Sample, hx: Sample | None = None) -> list[Value]:
        """The next memory."""
        h = self._memory(hx)
        from_x = self._by_gate(self.weight_ih, self.bias_ih, inputs_of(self, x, self.input_size))
        from_h = self._by_gate(self.weight_hh, self.bias_hh, h)
        memory = []
        for xr, xz, xn, hr, hz, hn, old in zip(*from_x, *from_h, h, strict=True):
            reset, keep = (xr + hr).sigmoid(), (xz + hz).sigmoid()
            new = (xn + reset * hn).tanh()
            memory.append((1 - keep) * new + keep * old)
        return memory


class LSTMCell(_Cell):
    """A long short-term memory, as in PyTorch: `h, c = cell(x, (h, c))`. With no pair, it starts from zeros."""

    gates = 4

    def forward(self, x: Sample, hx: Sequence[Sample] | None = None) -> tuple[list[Value], list[Value]]:
        """The next output and the next cell state."""
        if hx is not None and len(hx) != 2:
            raise ValueError(f"{self!r} takes its state as a pair (h, c), but got {len(hx)} items")
        h, c = map(self._memory, (None, None) if hx is None else hx)
        from_x = self._by_gate(self.weight_ih, self.bias_ih, inputs_of(self, x, self.input_size))
        from_h = self._by_gate(self.weight_hh, self.bias_hh, h)
        outputs, states = [], []
        for xi, xf, xg, xo, hi, hf, hg, ho, old in zip(*from_x, *from_h, c, strict=True):
            admit, forget, show = (xi + hi).sigmoid(), (xf + hf).sigmoid(), (xo + ho).sigmoid()
            state = forget * old + admit * (xg + hg).tanh()
            states.append(state)
            outputs.append(show * state.tanh())
        return outputs, states
