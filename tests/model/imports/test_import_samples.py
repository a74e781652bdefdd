"""Sample rows tell `import_model` what a model does not store, and it checks itself on them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from importing import assert_imports, assert_scores, extreme, light, table, with_levels
from scipy import sparse
from sklearn import tree

from indb_trees import Error

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("version", ["1.7", "2.1"])
def test_the_categories_of_an_old_file(con, version):
    rows = pd.read_csv(SAVED / f"xgboost-{version}.csv")
    x = rows[["a", "code"]].astype({"code": "category"})
    con.import_model(SAVED / f"xgboost-{version}-categories.json", "m", sample=x[:1])
    assert_scores(con, x, rows["categories.json"])
    with pytest.raises(Error, match="fewer categories"):
        fewer = x[:1].assign(code=pd.Categorical([7]))
        con.import_model(SAVED / f"xgboost-{version}-categories.json", "other", sample=fewer)


@pytest.mark.parametrize("values", [[3, 0, 2, 1], ["z", "a", "k"]], ids=str)
def test_the_categories_of_a_slice(con, values):
    x, y = with_levels(values)
    assert_imports(con, extreme().fit(x, y).get_booster()[1:3], x, sample=x[:5])


def test_xgboosts_categories_that_are_not_ascii(con):
    x, y = with_levels(["éa", "b", "Zürich", "東京"])
    model = extreme().fit(x, y)
    with pytest.raises(Error, match=r"not ASCII.*`sample`"):
        con.import_model(model, "m")
    with pytest.raises(Error, match="not those that it was trained on"):
        con.import_model(
            model, "m", sample=x.assign(level=x["level"].cat.reorder_categories(["b", "éa", "Zürich", "東京"]))
        )
    assert_imports(con, model, x, sample=x)


@pytest.mark.parametrize("explicit", [["shop"], ["shop", "level"], [], "auto"], ids=str)
@pytest.mark.parametrize(("values", "ordered"), [([40, 10, 30, 20], True), (list("dacb"), True), ([4, 1, 3, 2], False)])
def test_lightgbms_ordered_and_explicit_categories(con, values, ordered, explicit):
    x, y = with_levels(values, ordered=ordered)
    x["shop"] = np.arange(len(x)) % 4.0
    is_kept = x["level"].cat.codes != 2
    seen = x[is_kept].assign(level=x["level"][is_kept].cat.remove_unused_categories())
    model = light().fit(seen, (y + x["shop"] % 2)[is_kept], categorical_feature=explicit)
    assert_imports(con, model, x, sample=seen[:3])


def test_a_sample_restores_the_blanks_in_lightgbms_names(con):
    x, y = table("value", False)
    x = x.rename(columns={"a": "net income"})
    assert_imports(con, light().fit(x, y), x[:100], sample=x[:3])


def test_a_dense_sample_says_what_a_missing_value_is(con):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3)) * (random.random((400, 3)) < 0.4)
    model = extreme().fit(sparse.csr_matrix(x), x.sum(axis=1))
    with pytest.raises(Error, match="absent entries of `sample`"):
        con.import_model(model, "m", sample=sparse.csr_matrix(x))
    with_nulls = np.where(x == 0, np.nan, x)
    con.import_model(model, "m", sample=with_nulls)
    assert_scores(con, pd.DataFrame(with_nulls).add_prefix("x"), model.predict(sparse.csr_matrix(x)))


def test_a_sample_that_would_score_differently_is_refused(con):
    x, y = with_levels([0.5, 1.5, 2.5])
    x = x.astype(float)
    # LightGBM drops the fractions of codes.
    model = light().fit(x, y, categorical_feature=["level"])
    with pytest.raises(Error, match=r"would score \d+ of the 400 rows of `sample` unlike its library"):
        con.import_model(model, "m", sample=x)


def test_a_sample_must_suit_the_model(con):
    x, y = table("value", True)
    numbers = x[["a", "b", "c"]]
    for model, sample, message in (
        (light().fit(x, y), x.astype({"code": int}), "had 2 category columns, but `sample` has 1"),
        (extreme().fit(x, y), numbers, "has 5 features, but `sample` has 3"),
        (extreme().fit(numbers, y), numbers[["c", "b", "a"]], "in their order: a, b, c"),
        (tree.DecisionTreeRegressor(max_depth=1).fit(numbers, y), numbers[:0], "with rows"),
        (tree.DecisionTreeRegressor(max_depth=1).fit(numbers, y), "t", "must be a pandas DataFrame"),
    ):
        with pytest.raises(Error, match=message):
            con.import_model(model, "m", sample=sample)
