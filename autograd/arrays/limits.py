"""Refusing at once what would fill the memory. An entry takes about 400 bytes, and a term of a `dot` 32."""

MAX_ENTRIES = 10_000_000
MAX_TERMS = 100_000_000


def require_size(what: str, entries: int, terms: int = 0) -> None:
    """Raise, unless one call may make so many Values, with so many products among their inputs."""
    for count, most, unit in (entries, MAX_ENTRIES, "Values"), (terms, MAX_TERMS, "products"):
        if count > most:
            raise ValueError(
                f"{what} would need {count:,} {unit}, and the limit is {most:,}. "
                "Keep data in plain NumPy arrays, and work on a few rows at a time, as nn.fit does."
            )
