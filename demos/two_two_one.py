"""From one neuron to a 2-2-1 network. The figures are from Victor Zhou's introduction to neural networks."""

from common import panels, save

import nn
import viz
from autograd import Value

# Weight and height, as offsets from 135 lb and 66 in; 1 is female.
PEOPLE, LABELS = [(-2, -1), (25, 6), (17, 4), (-15, -6)], [1, 0, 0, 1]


def one_neuron() -> float:
    neuron = nn.Neuron(2, "sigmoid")
    neuron.load_state_dict({"w": [0, 1], "b": 4})
    return float(neuron([2, 3]).data)


def network(*weights: float) -> nn.MLP:
    """A 2-2-1 network whose neurons all have these weights, and no bias yet."""
    model = nn.MLP(2, [2, 1], "sigmoid", output="sigmoid")
    for layer in model.layers:
        for neuron in layer.neurons:
            neuron.load_state_dict({"w": weights, "b": 0})
    return model


def train() -> tuple[nn.MLP, nn.History]:
    model = nn.MLP(2, [2, 1], "sigmoid", output="sigmoid", seed=0)
    optimizer = nn.SGD(model.parameters(), lr=0.1)
    return model, nn.fit(model, PEOPLE, LABELS, optimizer=optimizer, epochs=1000, batch_size=1, shuffle=False)


def main() -> None:
    print(f"one neuron gives {one_neuron()}, and the network {network(0, 1)([2, 3]).data}\n")

    model = network(1, 1)
    x = [Value(-2), Value(-1)]
    prediction = model(x)
    loss = (1 - prediction) ** 2
    loss.backward()
    print(viz.explain(loss))
    print(f"\nthe derivative with respect to the first weight is {model.layers[0].neurons[0].w[0].grad:.7f}")
    save(viz.draw(loss), "two_two_one.svg")
    save(viz.explain(loss), "two_two_one.html")

    model, history = train()
    for person in (-7, -3), (20, 2):
        print(f"after training, {person} gives {model(person):.3f}")
    save(viz.plot_history(history, *panels()), "two_two_one_loss.png")


if __name__ == "__main__":
    main()
