import numpy as np
import pytest
from matplotlib.figure import Figure

import nn
import viz


def test_history():
    ax = viz.plot_history(nn.History([100, 10, 1], [90, 20, 5]))
    assert [list(line.get_ydata()) for line in ax.lines] == [[100, 10, 1], [90, 20, 5]]
    assert ax.get_yscale() == "log"
    assert viz.plot_history(nn.History([1, -1])).get_yscale() == "linear"


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (lambda x: 9 * (x[0] - 1), [-1, 1]),
        (lambda x: 9 * (x[0] - 1), [0, 1]),
        (lambda x: (x[0] - 1).sigmoid(), [0, 1]),
        (lambda x: [1, x[0]], [0, 1]),
    ],
)
def test_the_boundary_is_where_the_class_changes(model, labels):
    given = Figure().add_subplot()
    assert viz.plot_boundary(model, [[0, 0], [2, 1]], labels, given) is given
    line = next(c for c in given.collections if getattr(c, "filled", True) is False)
    np.testing.assert_allclose(line.get_paths()[0].vertices[:, 0], 1, atol=1e-3)


def test_gradients_by_layer():
    model = nn.MLP(2, [3, 1])
    with pytest.raises(ValueError, match="backward"):
        viz.plot_gradients(model)
    for layer, size in zip(model.layers, [1e-6, -2], strict=True):
        for p in layer.parameters():
            p.grad = size
    ax = viz.plot_gradients(model)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["layers[0]", "layers[1]"]
    assert list(ax.lines[0].get_ydata()) == pytest.approx([1e-6, 2])
    model.parameters()[-1].grad = np.nan
    assert viz.plot_gradients(model).texts[1].get_text() == "25%\nNaN"


def test_plots_share_an_axes():
    ax = Figure().add_subplot()
    for name in "abc":
        viz.plot_history(nn.History([3, 2, 1]), ax, label=name)
    assert len({line.get_color() for line in ax.lines}) == len({line.get_label() for line in ax.lines}) == 3


def test_a_surface_has_the_path_of_each_optimizer():
    optimizers = {"SGD": lambda weights: nn.SGD(weights, lr=0.1), "Adam": nn.Adam}
    ax = viz.plot_surface(lambda a, b: a**2 + 2 * b**2, (-2, 2), (-2, 2), start=(1, 1), optimizers=optimizers, steps=2)
    path = next(line for line in ax.lines if line.get_label() == "SGD")
    np.testing.assert_allclose(path.get_xydata(), [[1, 1], [0.8, 0.6], [0.64, 0.36]])
