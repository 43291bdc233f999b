"""Vanishing gradients: each sigmoid scales the gradient by a quarter at most, while ReLU passes it whole."""

import numpy as np
from common import panels, save

import autograd
import nn
import viz
from autograd import Value


def deep_network(activation: str) -> tuple[nn.MLP, Value]:
    """Ten hidden layers, and their loss on a small batch, after its backward pass."""
    model = nn.MLP(4, [12] * 10 + [1], activation, seed=0)
    loss = autograd.mean(nn.mse(model(x), 1) for x in np.random.default_rng(0).normal(size=(16, 4)))
    loss.backward()
    return model, loss


def first_layer_gradient(model: nn.MLP) -> float:
    return max(abs(parameter.grad) for parameter in model.layers[0].parameters())


def main() -> None:
    left, right = panels(2)
    right.sharey(left)
    for activation, ax in ("sigmoid", left), ("relu", right):
        model, loss = deep_network(activation)
        print(f"{activation}: the largest gradient in the first layer is {first_layer_gradient(model):.1e}")
        viz.plot_gradients(model, ax).set_title(activation)
        save(viz.draw(loss), f"vanishing_{activation}.svg")
    save(left, "vanishing.png")


if __name__ == "__main__":
    main()
