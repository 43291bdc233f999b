"""Cat or dog: a neuron is a weighted sum, and learning is following the gradient downhill."""

from common import save

import nn
import viz
from autograd import Value

# Paw length, sound frequency, fans.
ANIMALS = [(1.5, 1.3, 1.1), (7.5, 0.85, 1.2), (9.0, 0.5, 1.4), (7.0, 0.9, 1.3)]


def linear_neuron(*weights: float) -> nn.Neuron:
    neuron = nn.Neuron(len(weights), activation=None, bias=False)
    neuron.load_state_dict({"w": weights})
    return neuron


def scores() -> list[float]:
    neuron = linear_neuron(0.4, -0.2, 0.1)
    return [neuron(animal).data for animal in ANIMALS]


def learn(steps: int = 100, rate: float = 0.01) -> list[float]:
    """The prediction for one dog, before each step and after the last."""
    neuron, dog, predictions = linear_neuron(0.1, 0.2, 0), (1.5, 0.85, 1.2), []
    for _ in range(steps):
        prediction = neuron(dog)
        predictions.append(prediction.data)
        neuron.zero_grad()
        ((prediction - 1) ** 2 / 2).backward()
        for weight in neuron.w:
            weight.data -= rate * weight.grad
    return [*predictions, neuron(dog).data]


def main() -> None:
    for animal, score in zip(ANIMALS, scores(), strict=True):
        print(f"{animal} scores {score:.2f}: {'dog' if score > 0.5 else 'cat'}")
    predictions = learn()
    print(f"learning moves the prediction from {predictions[0]:.2f} to {predictions[-1]}")

    paw, sound, fans = Value(1.5), Value(0.85), Value(1.2)
    prediction = linear_neuron(0.1, 0.2, 0)([paw, sound, fans])
    loss = (prediction - 1) ** 2 / 2
    loss.backward()
    save(viz.draw(loss), "shelter.svg")


if __name__ == "__main__":
    main()
