"""Optimizers, with PyTorch's arguments, defaults and arithmetic. Read `rules` first."""

from nn.optim.clipping import clip_grad_norm
from nn.optim.optimizer import DivergenceError, Optimizer
from nn.optim.rules import SGD, Adam, AdamW, RMSprop

__all__ = ["SGD", "Adam", "AdamW", "DivergenceError", "Optimizer", "RMSprop", "clip_grad_norm"]
