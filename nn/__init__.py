"""Neural networks made of Values. Read `module`, `layers`, `losses`, `optim`, then `training`."""

import nn.preflight  # noqa: F401

# isort: split
from autograd import EagerWarning
from nn.diagnosis import Diagnosis, Finding, diagnose
from nn.exporting import export
from nn.io.checkpoint import load, save
from nn.layers import (
    MLP,
    AvgPool2d,
    Conv2d,
    Dropout,
    Embedding,
    GRUCell,
    Layer,
    LayerNorm,
    LSTMCell,
    MaxPool2d,
    Neuron,
    Sequential,
)  # fmt: skip
from nn.losses import bce_with_logits, cross_entropy, hinge, huber, mae, mse
from nn.metrics import accuracy
from nn.module import Module
from nn.optim import SGD, Adam, AdamW, DivergenceError, Optimizer, RMSprop, clip_grad_norm
from nn.training import History, fit, predict

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "AdamW",
    "AvgPool2d",
    "Conv2d",
    "Diagnosis",
    "DivergenceError",
    "Dropout",
    "EagerWarning",
    "Embedding",
    "Finding",
    "GRUCell",
    "History",
    "LSTMCell",
    "Layer",
    "LayerNorm",
    "MaxPool2d",
    "Module",
    "Neuron",
    "Optimizer",
    "RMSprop",
    "Sequential",
    "accuracy",
    "bce_with_logits",
    "clip_grad_norm",
    "cross_entropy",
    "diagnose",
    "export",
    "fit",
    "hinge",
    "huber",
    "load",
    "mae",
    "mse",
    "predict",
    "save",
]  # fmt: skip
