"""How much of a product's result to keep in registers at a time."""

from functools import cache
from itertools import product as combinations
from typing import NamedTuple

from autograd.compiler.backends.llvm.kernel import Target


class Tile(NamedTuple):
    positions: int
    rows: int  # of the matrix
    vectors: int  # of lanes


@cache
def best_tile(
    target: Target, positions: int, rows: int, depth: int, vectors: int, a_varies: bool, b_varies: bool, adds_rows: bool
) -> Tile:
    """The tile that takes the fewest cycles, on a core that does two loads and two multiplications in each."""

    def pieces(total: int, size: int) -> list[tuple[int, int]]:
        return [(size, total // size)] + [(total % size, 1)] * bool(total % size)

    def cost(tile: Tile) -> float:
        total = 0.0
        for (wide, across), (tall, down) in combinations(pieces(positions, tile.positions), pieces(rows, tile.rows)):
            cells, loads = wide * tall * tile.vectors, wide * tile.vectors**b_varies + tall * tile.vectors**a_varies
            step = max(cells, 1.2 * loads, 9) / 2 + 0.1 * loads
            total += across * down * vectors / tile.vectors * (depth * step + 5) + 10 * cells  # code has its cost too
        return total

    tallest = [min(rows, target.width)] if adds_rows else range(1, min(rows, 12) + 1)
    splits = [1] if adds_rows else [v for v in range(1, 5) if vectors % v == 0]
    tiles = map(Tile._make, combinations(range(1, min(positions, 6) + 1), tallest, splits))
    return min((t for t in tiles if t.positions * t.vectors * (t.rows + 1) + 2 <= target.registers), key=cost)
