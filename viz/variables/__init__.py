"""A program as its variables: which statement made each, and its backward pass in matrix form."""
