"""`fit` and `predict`. Read `fitting` first."""

from nn.training.fitting import fit
from nn.training.history import History
from nn.training.running import predict

__all__ = ["History", "fit", "predict"]
