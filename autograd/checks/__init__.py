"""Finding what is wrong with a gradient, or where a NaN began."""
