import importlib
from pathlib import Path

import convolution
import digits
import gaussian_process
import moons
import mpg
import nbclient
import nbformat
import newton
import numpy as np
import pendulum
import physics
import predator_prey
import pytest
import recurrent
import scipy.optimize
import scipy.stats
import shelter
import transformer
import truth_table
import two_two_one
import vanishing
import words

import autograd
import nn

DEMOS = Path(__file__).parents[1] / "demos"


def test_shelter():
    assert shelter.scores() == pytest.approx([0.45, 2.95, 3.64, 2.75])
    predictions = shelter.learn()
    assert (predictions[0], predictions[-1]) == pytest.approx((0.32, 0.9925420540357086), rel=1e-12)


def test_truth_table():
    neuron, _ = truth_table.train()
    assert [w.data for w in neuron.w] == pytest.approx([8.96880175, -2.94541369, -2.30839168, -4.3796263], abs=1e-6)
    assert nn.predict(neuron, [(1, 0, 1, 0), (0, 0, 1, 0)]).round().tolist() == [1, 0]


def test_two_two_one():
    assert two_two_one.one_neuron() == pytest.approx(0.9990889488055994, rel=1e-14)
    assert two_two_one.network(0, 1)([2, 3]).data == pytest.approx(0.7216325609518421, rel=1e-14)
    model = two_two_one.network(1, 1)
    nn.mse(model([-2, -1]), 1).backward()
    assert model.parameters()[0].grad == pytest.approx(0.0214695, abs=1e-7)
    assert nn.predict(two_two_one.train()[0], [(-7, -3), (20, 2)]) == pytest.approx([0.95, 0.04], abs=0.02)


def test_mpg():
    X, y, X_test, y_test = mpg.load()
    assert abs(mpg.least_squares(X, y, X_test) - y_test).mean() == pytest.approx(2.95, abs=0.005)
    assert np.mean([abs(nn.predict(mpg.train(X, y, seed)[0], X_test) - y_test) for seed in range(5)]) <= 2.5


def test_newton():
    assert newton.minimise()[-1] == pytest.approx([1, 1])


def test_pendulum():
    assert pendulum.recover(pendulum.observe()) == pytest.approx((1.3, 0.35), abs=0.02)


def test_moons():
    assert moons.train()[1] >= 0.99


def test_digits():
    assert digits.train()[1] >= 0.97


def test_recurrent():
    assert recurrent.train()[1].val_loss[-1] < 0.01


def test_transformer():
    assert transformer.train()[2] >= 0.95


def test_predator_prey():
    assert predator_prey.recover(predator_prey.observe()) == pytest.approx(predator_prey.TRUE_RATES, rel=0.02)


def test_convolution():
    assert convolution.train()[1].val_accuracy[-1] >= 0.95


def test_words():
    weights, history = words.train()
    assert history.loss[-1] < 2 and len(set(words.sample(weights, 20)) - set(words.vocabulary())) >= 5


def test_physics():
    assert nn.predict(physics.solve(), physics.TIMES) == pytest.approx(physics.exact(physics.TIMES), abs=0.02)


def test_gaussian_process():
    x, y = gaussian_process.observe()

    def scipys_loss(logs):
        length, height, noise = np.exp(logs)
        K = height**2 * np.exp(-0.5 * np.subtract.outer(x, x) ** 2 / length**2) + noise**2 * np.eye(100)
        return -scipy.stats.multivariate_normal(cov=K).logpdf(y)

    logs = np.log(gaussian_process.learn(x, y))
    loss = gaussian_process.negative_log_likelihood(autograd.array(logs), x, y)
    assert loss.data == pytest.approx(scipys_loss(logs), abs=1e-8)
    assert logs == pytest.approx(scipy.optimize.minimize(scipys_loss, np.zeros(3)).x, abs=0.01)


def test_vanishing():
    sigmoid, relu = (vanishing.first_layer_gradient(vanishing.deep_network(name)[0]) for name in ("sigmoid", "relu"))
    assert 0 < sigmoid < relu / 1000


@pytest.mark.parametrize("name", sorted({path.stem for path in DEMOS.glob("*.py")} - {"common"}))
def test_each_demo_saves_its_pictures_and_says_where(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    importlib.import_module(name).main()
    said = {
        Path(line.removeprefix("saved ")) for line in capsys.readouterr().out.splitlines() if line.startswith("saved ")
    }
    assert said and said == set((tmp_path / "out").resolve().iterdir())


@pytest.mark.parametrize("path", sorted((DEMOS.parent / "course").glob("*.ipynb")), ids=lambda path: path.stem)
def test_each_lesson_runs_and_its_exercises_check_themselves(path, tmp_path):
    notebook = nbformat.reads(path.read_text("utf-8"), 4)
    nbclient.execute(notebook, cwd=tmp_path)
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
    exercises = sum(cell.source.startswith("### Exercise") for cell in notebook.cells)
    assert printed.count("Not yet") == printed.count("Right!") == exercises > 0
