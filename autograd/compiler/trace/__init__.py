"""From a function to a graph. Read `observed`, `guards`, `tracer`, `paths`, then `merge`."""
