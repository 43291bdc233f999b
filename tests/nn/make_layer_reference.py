"""Records what PyTorch's layers do in float64, so that the tests need no torch. Run it with Python."""

import json
from pathlib import Path

import numpy as np

LAYERS = [
    ("Conv2d", [2, 3, 3], {}),
    ("Conv2d", [2, 2, (2, 3)], {"stride": 2, "padding": (1, 2), "bias": False}),
    ("Conv2d", [2, 4, 2], {"padding": "same", "dilation": (1, 3), "groups": 2}),
    *(("Conv2d", [2, 1, 3], {"padding": 1, "padding_mode": mode}) for mode in ("reflect", "replicate", "circular")),
    ("MaxPool2d", [2], {}),
    ("MaxPool2d", [3], {"stride": 2, "padding": 1, "ceil_mode": True}),
    ("MaxPool2d", [(2, 2)], {"stride": 1, "dilation": 2}),
    ("AvgPool2d", [2], {"ceil_mode": True}),
    ("AvgPool2d", [3], {"stride": 2, "padding": 1, "ceil_mode": True}),
    ("AvgPool2d", [3], {"stride": 1, "padding": 1, "count_include_pad": False}),
    ("AvgPool2d", [(2, 3)], {"divisor_override": 5}),
    ("GRUCell", [3, 2], {}),
    ("GRUCell", [3, 2], {"bias": False}),
    ("LSTMCell", [3, 2], {}),
]


def main():
    import torch

    generator, cases = np.random.default_rng(0), []
    for name, args, options in LAYERS:
        layer = getattr(torch.nn, name)(*args, **options).double()
        state = {key: generator.normal(size=tuple(x.shape)).round(2) for key, x in layer.state_dict().items()}
        layer.load_state_dict({key: torch.tensor(x) for key, x in state.items()})
        x = torch.tensor(generator.integers(-4, 5, (3, 3) if "Cell" in name else (2, 5, 6)) / 4, requires_grad=True)
        out = None
        for part in x if "Cell" in name else ():
            out = layer(part, out)
        out = layer(x) if out is None else torch.stack(out) if name == "LSTMCell" else out
        (out.flatten() * torch.arange(out.numel()).double().cos()).sum().backward()
        gradients = [number for each in (x, *layer.parameters()) for number in each.grad.flatten().tolist()]
        case = {"name": name, "args": args, "options": options, "state": state, "x": x.tolist()}
        cases.append(case | {"out": out.detach().numpy().round(13), "gradients": np.round(gradients, 13)})
    lines = [json.dumps(case, default=np.ndarray.tolist) for case in cases]
    Path(__file__).with_name("layer_reference.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
