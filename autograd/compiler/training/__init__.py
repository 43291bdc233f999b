"""Optimizers in machine code: the `update` of a weight, one `step`, and a whole `epoch`."""
