"""Regression on real data: miles per gallon, from the Auto MPG data (Quinlan 1993, UCI)."""

import time

import numpy as np
from common import panels, save
from mlxtend.data import autompg_data

import nn
import viz
from autograd import Value
from autograd.interop.dtypes import Floats


def load() -> tuple[Floats, Floats, Floats, Floats]:
    """Training and test rows, with every fifth car held out."""
    table, mpg = autompg_data()
    X = np.column_stack([table[:, :6], table[:, 6:7] == [1, 2, 3]])  # the origin, one-hot; the name is dropped
    test = np.arange(len(X)) % 5 == 0
    X = (X - X[~test].mean(axis=0)) / X[~test].std(axis=0)
    return X[~test], mpg[~test], X[test], mpg[test]


def least_squares(X: Floats, y: Floats, X_test: Floats) -> Floats:
    weights = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    return np.asarray(X_test @ weights[:-1] + weights[-1])


def train(X: Floats, y: Floats, seed: int) -> tuple[nn.MLP, nn.History]:
    model = nn.MLP(9, [64, 64, 1], activation="relu", seed=seed)
    optimizer = nn.Adam(model.parameters(), lr=1e-3)
    return model, nn.fit(model, X, y, loss=nn.mse, optimizer=optimizer, epochs=100, batch_size=32, seed=seed)


def main() -> None:
    X, y, X_test, y_test = load()
    errors = []
    for seed in range(5):
        start = time.perf_counter()
        model, history = train(X, y, seed)
        seconds = time.perf_counter() - start
        errors.append(abs(nn.predict(model, X_test) - y_test).mean())
        print(f"seed {seed}: test MAE {errors[-1]:.2f} mpg, trained in {seconds:.2f} s")
    baseline = abs(least_squares(X, y, X_test) - y_test).mean()
    print(f"test MAE: network {np.mean(errors):.2f} mpg (mean of five seeds), least squares {baseline:.2f} mpg")
    save(viz.plot_history(history, *panels()), "mpg_loss.png")
    save(viz.draw(model), "mpg_network.svg")

    # The same learning on a scale that can be read: one feature, one car.
    mass, w, b = Value(X[0, 3]), Value(-6.0), Value(23.0)
    prediction = w * mass + b
    loss = (prediction - y[0]) ** 2
    loss.backward()
    save(viz.draw(loss), "mpg_backprop.svg")


if __name__ == "__main__":
    main()
