"""One sigmoid neuron learns that the answer is the first column of a truth table."""

from common import panels, save

import nn
import viz
from autograd import Value

ROWS = [(1, 0, 0, 1), (0, 1, 1, 0), (1, 0, 1, 0), (0, 0, 0, 1)]


def half_squared_error(prediction: Value, target: Value) -> Value:
    """`fit` takes the mean over the rows, and the lesson's loss is their sum."""
    return len(ROWS) * (prediction - target) ** 2 / 2


def train() -> tuple[nn.Neuron, nn.History]:
    neuron = nn.Neuron(4, "sigmoid", bias=False)
    neuron.load_state_dict({"w": [0.85619597, 0.44821289, -0.89561481, 0.39085635]})
    targets, optimizer = [row[0] for row in ROWS], nn.SGD(neuron.parameters(), lr=1)
    history = nn.fit(
        neuron, ROWS, targets, loss=half_squared_error, optimizer=optimizer, epochs=10_000, batch_size=None
    )
    return neuron, history


def main() -> None:
    neuron, history = train()
    print("weights:", ", ".join(f"{weight:.8f}" for weight in neuron.w))
    for row in (1, 0, 1, 0), (0, 0, 1, 0):
        print(f"{row} gives {neuron(row):.4f}, so {round(neuron(row).data)}")
    save(viz.plot_history(history, *panels()), "truth_table_loss.png")
    save(viz.draw(neuron, (1, 0, 1, 0)), "truth_table_neuron.svg")


if __name__ == "__main__":
    main()
