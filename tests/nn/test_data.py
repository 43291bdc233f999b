"""Data in any ordinary form gives the result of clean data, or an error that says what it is."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(20, 3))
y = X[:, 0]


def fitted(table):
    model = nn.MLP(3, [4, 1], seed=0)
    nn.fit(model, table, y, epochs=2, seed=0)
    return model


@pytest.mark.parametrize(
    "rows",
    [
        lambda table: table.to_dict("records"),
        lambda table: [row for _, row in table.iterrows()],
        lambda table: table.itertuples(index=False),
    ],
)
def test_rows_that_name_their_numbers_are_matched_by_name(rows):
    table = pd.DataFrame(X, columns=list("abc"))
    model = fitted(table)
    assert (nn.predict(model, rows(table[list("cab")])) == nn.predict(model, X)).all()
    with pytest.raises(ValueError, match="was fitted on"):
        nn.predict(model, rows(table.rename(columns={"a": "z"})))


def test_named_tuples_whose_labels_are_no_python_names():
    table = pd.DataFrame(X, columns=["a", "sepal length", "c"])
    model = fitted(table)
    assert (nn.predict(model, table.itertuples(index=False)) == nn.predict(model, X)).all()


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_headerless_columns_are_matched_by_label(order):
    table = pd.DataFrame(X)
    model = fitted(table[order])
    for given in table, table[[2, 1, 0]]:
        assert (nn.predict(model, given) == nn.predict(model, X[:, order])).all()


def test_an_index_in_two_orders():
    shuffled, targets = pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(y)
    with pytest.raises(ValueError, match=r"same index.*y\.loc\[X\.index\]"):
        nn.fit(nn.Neuron(3), shuffled, targets)
    assert len(nn.fit(nn.Neuron(3, None), shuffled, targets.loc[shuffled.index], epochs=1).loss) == 1


@pytest.mark.parametrize("kind", ["datetime64[ns]", "datetime64[D]", "timedelta64[ns]", "timedelta64[s]"])
def test_dates_are_not_numbers(kind):
    times = np.arange(6).astype(kind)
    for data in times, times[:, None], pd.Series(times), pd.DataFrame({"t": times}):
        with pytest.raises(ValueError, match="dates or times"):
            nn.predict(nn.Neuron(1), data)
    with pytest.raises(ValueError, match="row 0, column 0, where a number should be"):
        nn.predict(nn.Neuron(1), list(times))
    with pytest.raises(TypeError, match="dates or times"):
        ag.compile(lambda t: t).map(times)


def test_a_sparse_matrix():
    assert (nn.predict(fitted(scipy.sparse.csr_matrix(X)), scipy.sparse.csr_array(X)) == nn.predict(fitted(X), X)).all()


def test_the_cell_that_spoiled_a_column_is_named():
    table = pd.read_csv(io.StringIO("a,b\n" + "1,2.5\n" * 5 + "1,?\n"))
    with pytest.raises(ValueError, match=r"'\?' at row 5, column 1"):
        nn.predict(nn.Neuron(2), table)


def test_what_is_not_a_table_says_what_it_is():
    table = pd.DataFrame(X, columns=list("abc"))
    for data, words in (table.to_records(), "records"), (pd.read_csv(io.StringIO(table.to_csv()), chunksize=8), "Join"):
        with pytest.raises(ValueError, match=words):
            nn.fit(fitted(table), data, y)


def test_a_file_from_torch_save(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as file:
        file.writestr("model/data.pkl", "")
    with pytest.raises(ValueError, match=r"torch\.save"):
        nn.load(nn.Neuron(1), tmp_path / "model.pt")
