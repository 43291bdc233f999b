"""What `fit` reports: the history, and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any


@dataclass
class History:
    """For each epoch, the mean loss of the training rows as each was met, and of the validation rows after.

    `metrics` has a list for each metric, such as "accuracy" and "val_accuracy". Those are attributes too.
    """

    loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    metrics: dict[str, list[float]] = field(default_factory=dict)
    best_epoch: int | None = None  # with `keep_best`, the one whose weights were kept, from 1

    def __getattr__(self, name: str) -> Any:
        if name == "metrics":  # version 0.1 pickled none
            return {}
        if name in self.metrics:
            return self.metrics[name]
        raise AttributeError(f"this History has no {name}: it has loss, {', '.join(['val_loss', *self.metrics])}")

    def latest(self) -> dict[str, float]:
        """The last entry of each list."""
        lists = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        return {name: numbers[-1] for name, numbers in lists.items() if numbers}

    def __repr__(self) -> str:
        return f"History({len(self.loss)} epochs{''.join(f', {name}={x:.4g}' for name, x in self.latest().items())})"


@contextmanager
def progress_bar(epochs: int, wanted: bool | None) -> Iterator[Callable[[History], None]]:
    """Gives a function that shows a history so far."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if sys.stderr is None or not (sys.stderr.isatty() or is_notebook if wanted is None else wanted):
        yield lambda history: None
        return
    from tqdm import tqdm

    def show(history: History) -> None:
        bar.set_postfix(history.latest(), refresh=False)
        bar.update(len(history.loss) - bar.n)

    with tqdm(total=epochs, bar_format="{n}/{total} |{bar}| {remaining}{postfix}") as bar:
        yield show
