"""Arguments and results as tables of floats. Read `shapes`, `rows`, then `table`."""
