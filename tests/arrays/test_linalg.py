import numpy as np
import pytest

import autograd as ag
from autograd import Value


def test_the_gradient_of_an_inverse():
    a, b = Value(2), Value(3)
    np.linalg.inv(ag.array([[a, 1], [1, b]]))[0, 0].backward()
    assert (a.grad, b.grad) == pytest.approx((-0.36, -0.04))


def test_one_program_pivots_for_every_matrix():
    A, b = np.random.default_rng(0).normal(size=(200, 5, 5)), np.arange(5.0)
    A[::2, 0, 0] = 0
    A[1::4, 0, 0] = 1e-20
    f = ag.compile(lambda A: [*np.linalg.solve(A, b), np.linalg.det(A), *np.linalg.slogdet(A)])
    expected = np.column_stack([np.linalg.solve(A, b), np.linalg.det(A), *np.linalg.slogdet(A)])
    np.testing.assert_allclose(f.map(A), expected, 1e-9)
    assert [len(each.paths) for each in f._runner.cache.specializations.values()] == [1]
    np.testing.assert_allclose(np.linalg.solve(ag.array(A[:4]), b).data, expected[:4, :5], 1e-9)


@pytest.mark.parametrize(
    "f",
    [
        lambda A: np.linalg.solve(A, [1, 2])[0],
        lambda A: np.linalg.inv(A)[1, 0],
        np.linalg.det,
        lambda A: np.linalg.slogdet(A).logabsdet,
        lambda A: np.linalg.cholesky(A @ A.T)[1, 1],
        np.linalg.norm,
    ],
)
def test_higher_derivatives(f):
    numbers = np.array([[0.3, 2.0], [-1.0, 0.7]])
    A = ag.array(numbers)
    assert ag.gradcheck(lambda A: ag.hessian(f(A), A)[0, 1, 1, 0], A)
    np.testing.assert_allclose(ag.compile(f).hessian(numbers), ag.hessian(f(A), A).data, 1e-9, 1e-12)


@pytest.mark.parametrize("numbers", [[[0, 1], [0, 2]], [[1, 2], [2, 4]], [[1, 2, 3], [2, 4, 7], [1, 2, 5]]])
def test_a_singular_matrix(numbers):
    A, numbers = ag.array(numbers), np.array(numbers, float)
    for function in np.linalg.inv, lambda A: np.linalg.solve(A, np.ones(len(A))):
        with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
            function(A)
        with pytest.raises(np.linalg.LinAlgError, match=r"row 1: Singular matrix"):
            ag.compile(function).map([np.eye(len(A)), numbers])
    assert np.linalg.det(A) == 0 and ag.gradcheck(np.linalg.det, A) and np.linalg.slogdet(A) == (0, -np.inf)
    assert ag.compile(np.linalg.det).grad(numbers) == pytest.approx(ag.grad(np.linalg.det(A), A).data)


def test_other_bad_matrices():
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        np.linalg.cholesky(ag.array([[1, 2], [2, 1]]))
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        np.linalg.det(ag.array([[1, 2]]))
    with pytest.raises(ValueError, match=r"\(3,\) for a matrix of \(2, 2\)"):
        np.linalg.solve(ag.array(np.eye(2)), np.ones(3))
    with pytest.raises(TypeError, match="ord=2"):
        np.linalg.norm(ag.array(np.eye(2)), 2)


@pytest.mark.parametrize(
    "function", [np.linalg.inv, np.linalg.cholesky, lambda A: np.linalg.solve(A, [1, 2]), np.cumsum]
)
def test_the_gradient_of_a_result_leaves_out_how_its_entries_were_found(function):
    result = function(ag.array([[2, 1], [1, 3]]))
    result.sum().backward()
    assert {x.grad for x in result.flat if isinstance(x, ag.Value)} == {1}
