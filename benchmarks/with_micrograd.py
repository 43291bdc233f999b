"""micrograd's entries."""

import sys
from functools import partial

import work
from micrograd.engine import Value
from micrograd.nn import MLP
from work import Entry


def eager(name: str) -> Entry:
    sys.setrecursionlimit(100_000)  # without this it cannot run the chain at all
    if name in ("expression", "chain"):
        run = partial(getattr(work, name), Value)
    else:
        task = work.training(name)
        n_in, *sizes = map(int, name.split("/")[0].split("-"))
        model = MLP(n_in, sizes)
        for theirs, ours in zip(model.parameters(), task.model.parameters(), strict=True):
            theirs.data = ours.data
        run = partial(work.eager_step, model, task)
    return Entry(run(), run)
