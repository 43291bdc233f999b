"""Where the demos put their pictures."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import viz


def panels(count: int = 1, width: float = 5.6, height: float = 4) -> list[Axes]:
    """Axes side by side, on a figure that needs no screen."""
    figure = Figure(figsize=(width * count, height), layout="constrained")
    return [figure.add_subplot(1, count, i + 1) for i in range(count)]


def save(picture: viz.Drawing | viz.Explanation | viz.Playground | Axes, name: str) -> None:
    """Write a picture into `out/` under the working directory, and say where it is."""
    path = Path("out", name).resolve()
    path.parent.mkdir(exist_ok=True)
    if isinstance(picture, Axes):
        assert isinstance(picture.figure, Figure)
        picture.figure.savefig(path, dpi=130)
    else:
        picture.save(path)
    print(f"saved {path}")
