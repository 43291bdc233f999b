"""Copying to and from scattered places."""

import numpy as np
import pytest

from autograd.interop.places import Places

TABLE = np.arange(101 * 80).reshape(80, 101)


@pytest.mark.parametrize(
    "index",
    [
        np.arange(5, 50),
        np.append(TABLE[:, :100], TABLE[:, 100]),
        np.append(TABLE[::-1, 1:], [0]),
        np.append(TABLE[40:, 3:90], TABLE[:40, ::-1][:, 0]),
        np.random.default_rng(0).permutation(TABLE.size),
    ],
)
def test_places_act_as_their_index(index):
    found, expected = np.arange(float(TABLE.size)), np.arange(float(TABLE.size))
    places = Places(found, index)
    places.gather(out := np.empty(len(index)))
    assert out.tolist() == index.tolist()
    for operand in out[::-1].copy(), 2.0:
        places.add(operand)
        expected[index] += operand
        assert found.tolist() == expected.tolist()
        places.scatter(operand)
        expected[index] = operand
        assert found.tolist() == expected.tolist()
