"""Two interleaved half-moons, which no straight line separates."""

from common import panels, save
from sklearn.datasets import make_moons

import nn
import viz

X, CLASSES = make_moons(100, noise=0.1, random_state=0)
Y = 2 * CLASSES - 1


def train() -> tuple[nn.MLP, float]:
    """The model, and its accuracy on the training points."""
    model = nn.MLP(2, [16, 16, 1], seed=0)
    nn.fit(model, X, Y, loss=nn.hinge, optimizer=nn.Adam(model.parameters(), lr=0.01), epochs=500, batch_size=None)
    return model, float((nn.predict(model, X) * Y > 0).mean())


def main() -> None:
    model, accuracy = train()
    print(f"accuracy on the training points: {accuracy:.0%}")
    save(viz.plot_boundary(model, X, Y, *panels()), "moons.png")


if __name__ == "__main__":
    main()
