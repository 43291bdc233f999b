"""Classifying 8×8 handwritten digits (Alpaydin and Kaynak 1998, UCI), with dropout and a validation curve."""

import numpy as np
from common import panels, save
from sklearn.datasets import load_digits

import nn
import viz


def train() -> tuple[nn.History, float]:
    """The history, and the accuracy on every fifth digit, which is held out."""
    pixels, y = load_digits(return_X_y=True)
    X, test = pixels / 16, np.arange(len(y)) % 5 == 0
    model = nn.Sequential(nn.Layer(64, 128, seed=0), nn.Dropout(0.2), nn.Layer(128, 10, activation=None, seed=1))
    optimizer = nn.AdamW(model.parameters(), lr=2e-3)
    history = nn.fit(
        model, X[~test], y[~test], loss=nn.cross_entropy, optimizer=optimizer, seed=0, validation=(X[test], y[test])
    )
    return history, float((nn.predict(model, X[test]).argmax(axis=1) == y[test]).mean())


def main() -> None:
    history, accuracy = train()
    print(f"accuracy on held-out digits: {accuracy:.1%}")
    save(viz.plot_history(history, *panels()), "digits.png")


if __name__ == "__main__":
    main()
