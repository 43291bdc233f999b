"""Neural networks made of Values. Read `module`, `layers`, `losses`, `optim`, then `training`."""

from nn.checkpoint import load, save
from nn.layers import MLP, Dropout, Embedding, Layer, LayerNorm, Neuron, Sequential
from nn.losses import bce_with_logits, cross_entropy, hinge, huber, mae, mse
from nn.module import Module
from nn.optim import SGD, Adam, AdamW, DivergenceError, Optimizer, RMSprop, clip_grad_norm
from nn.running import EagerWarning, predict
from nn.training import History, fit

__all__ = [
    "MLP", "SGD", "Adam", "AdamW", "DivergenceError", "Dropout", "EagerWarning", "Embedding", "History",
    "Layer", "LayerNorm", "Module", "Neuron", "Optimizer", "RMSprop", "Sequential", "bce_with_logits",
    "clip_grad_norm", "cross_entropy", "fit", "hinge", "huber", "load", "mae", "mse", "predict", "save",
]  # fmt: skip
