"""Second derivatives: Newton's method runs down the Rosenbrock valley, and a derivative is a graph too."""

import numpy as np
from common import panels, save

import autograd
import viz
from autograd import Value
from autograd.interop.dtypes import Floats


def rosenbrock(x: Value, y: Value) -> Value:
    return (1 - x) ** 2 + 100 * (y - x**2) ** 2


def minimise(start: tuple[float, float] = (-1.2, 1.0)) -> Floats:
    """Every point visited. Each step jumps to the bottom of the local parabola."""
    path = [np.array(start)]
    for _ in range(50):
        point = [Value(number) for number in path[-1]]
        height = rosenbrock(*point)
        slope = [g.data for g in autograd.grad(height, point)]
        if np.linalg.norm(slope) < 1e-10:
            break
        curvature = [[h.data for h in row] for row in autograd.hessian(height, point)]
        path.append(path[-1] - np.linalg.solve(curvature, slope))
    return np.array(path)


def main() -> None:
    path = minimise()
    for step, (a, b) in enumerate(path):
        print(f"step {step}: ({a:.8f}, {b:.8f})")

    xs, ys = np.meshgrid(np.linspace(-1.6, 1.6, 200), np.linspace(-3.5, 2, 200))
    heights = autograd.compile(rosenbrock).map(xs.ravel(), ys.ravel()).reshape(xs.shape)
    (ax,) = panels()
    ax.contour(xs, ys, np.log1p(heights), 12, colors="lightgrey")
    ax.plot(*path.T, "o-")
    ax.set(xlabel="x", ylabel="y", title=f"Newton's method reaches (1, 1) in {len(path) - 1} steps")
    save(ax, "newton_path.png")

    x = Value(2.0)
    y = x * x.sin()
    slope = autograd.grad(y, x)
    slope.label = "d(x sin x)/dx"
    save(viz.draw(slope), "newton_derivative.svg")


if __name__ == "__main__":
    main()
