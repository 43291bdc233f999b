"""A user's whole script, from start to trained on Auto MPG: `whole_process.py glassgrad` or `torch`.

Both start from the same weights and take the rows in order, and print their last epoch's loss.
"""

import sys

import numpy as np
from mlxtend.data import autompg_data

table, y = autompg_data()
X = np.column_stack([table[:, :6], table[:, 6:7] == [1, 2, 3]])
X, y = ((X - X.mean(axis=0)) / X.std(axis=0))[np.arange(len(y)) % 5 > 0], y[np.arange(len(y)) % 5 > 0]
weights = [np.random.default_rng(0).normal(0, 0.1, shape) for shape in [[64, 9], [64], [64, 64], [64], [1, 64], [1]]]

if sys.argv[1] == "glassgrad":
    import nn

    model = nn.MLP(9, [64, 64, 1])
    model.load_state_dict(dict(zip(model.state_dict(), weights, strict=True)))
    print(nn.fit(model, X, y, shuffle=False).loss[-1])
else:
    import torch
    from torch.nn import Linear, ReLU

    net = torch.nn.Sequential(Linear(9, 64), ReLU(), Linear(64, 64), ReLU(), Linear(64, 1)).double()
    net.load_state_dict(dict(zip(net.state_dict(), map(torch.tensor, weights), strict=True)))
    optimizer = torch.optim.Adam(net.parameters(), fused=True)
    batches = list(zip(torch.tensor(X).split(32), torch.tensor(y).split(32), strict=True))
    for _ in range(100):
        total = 0.0
        for rows, targets in batches:
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(net(rows)[:, 0], targets)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows) / len(X)
    print(total)
