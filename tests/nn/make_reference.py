"""Records what PyTorch does in float64, so that the tests need no torch: python tests/nn/make_reference.py"""

import json
from pathlib import Path

import numpy as np

STEPS = 20
OPTIMIZERS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.01}),
    ("SGD", {"momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"lr": 0.05, "betas": [0.8, 0.7], "eps": 1e-3, "weight_decay": 0.1, "amsgrad": True}),
    ("AdamW", {"lr": 0.05}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.9, "momentum": 0.5, "centered": True, "weight_decay": 0.1}),
]
LOSSES = ["mse", "mae", "huber", "hinge", "bce_with_logits", "cross_entropy"]


def main():
    import torch
    import torch.nn.functional as F

    random = np.random.default_rng(0)
    X, real = random.normal(size=(7, 2)).round(2), 2 * random.normal(size=(7, 2)).round(2)
    targets = dict.fromkeys(LOSSES, real) | {
        "hinge": np.sign(real),
        "bce_with_logits": (real > 0) * 1.0,
        "cross_entropy": real.argmax(axis=1),
    }
    losses = {
        "mse": F.mse_loss,
        "mae": F.l1_loss,
        "huber": F.huber_loss,
        "hinge": lambda p, t: (1 - t * p).relu().mean(),
        "bce_with_logits": F.binary_cross_entropy_with_logits,
        "cross_entropy": F.cross_entropy,
    }
    shapes = {"0.weight": (3, 2), "0.bias": 3, "1.weight": 3, "1.bias": 3, "3.weight": (2, 3), "3.bias": 2}
    start = {name: random.normal(size=shape).round(2) for name, shape in shapes.items()}

    def run(loss, optimizer, options, clip=None):
        net = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.LayerNorm(3), torch.nn.Tanh(), torch.nn.Linear(3, 2))
        net.double().load_state_dict({name: torch.tensor(array) for name, array in start.items()})
        stepper = getattr(torch.optim, optimizer)(net.parameters(), **options)
        for step in range(STEPS):
            rows = slice(4, 7) if step % 2 else slice(0, 4)
            stepper.zero_grad()
            losses[loss](net(torch.tensor(X[rows])), torch.tensor(targets[loss][rows])).backward()
            if clip:
                torch.nn.utils.clip_grad_norm_(net.parameters(), clip)
            stepper.step()
        end = [round(x, 12) for p in net.parameters() for x in p.flatten().tolist()]
        return {"loss": loss, "optimizer": optimizer, "options": options, "clip": clip, "end": end}

    runs = [run(loss, *optimizer) for loss in LOSSES for optimizer in OPTIMIZERS] + [run("mse", *OPTIMIZERS[0], 0.5)]
    reference = {"X": X, "targets": targets, "start": start, "runs": runs}
    text = json.dumps(reference, default=np.ndarray.tolist).replace('{"loss"', '\n{"loss"')
    Path(__file__).with_name("reference.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
