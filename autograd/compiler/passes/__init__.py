"""One step to a file. `sums`, `groups` and `schedule` make a program of a graph; the rest take programs to programs."""
