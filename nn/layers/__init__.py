"""The building blocks, each for one sample at a time. Read `dense` first."""

from nn.layers.convolution import AvgPool2d, Conv2d, MaxPool2d
from nn.layers.dense import MLP, Layer, Neuron
from nn.layers.dropout import Dropout
from nn.layers.embedding import Embedding
from nn.layers.normalisation import LayerNorm
from nn.layers.recurrent import GRUCell, LSTMCell
from nn.layers.sequential import Sequential

__all__ = [
    "MLP", "AvgPool2d", "Conv2d", "Dropout", "Embedding", "GRUCell", "LSTMCell", "Layer", "LayerNorm", "MaxPool2d",
    "Neuron", "Sequential",
]  # fmt: skip


def __getattr__(name: str) -> type:
    """A neuron that version 0.1 pickled holds an empty cache, of a private class of this module."""
    if name == "_Snapshot":
        return object
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
