"""How Values and ops meet the rest of Python: NumPy, IEEE arithmetic, type checkers and files."""
