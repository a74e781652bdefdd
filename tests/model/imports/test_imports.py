"""Other libraries' models score here as they do there."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from importing import at_thresholds, table
from sklearn import ensemble, tree
from support import load, predict, scores

from indb_trees import Error

LIGHT = {"n_estimators": 8, "verbose": -1, "min_data_per_group": 5}
EXTREME = {"n_estimators": 8, "enable_categorical": True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("response", "model"),
    [
        ("classes", tree.DecisionTreeClassifier(max_depth=6, class_weight="balanced")),
        ("value", tree.DecisionTreeRegressor(max_leaf_nodes=40)),
        ("binary", ensemble.RandomForestClassifier(5, max_depth=5, random_state=0)),
        ("value", ensemble.ExtraTreesRegressor(5, max_depth=5, random_state=0)),
        ("value", xgboost.XGBRegressor(**EXTREME)),
        ("value", xgboost.XGBRegressor(**EXTREME, objective="count:poisson")),
        ("value", xgboost.XGBRegressor(**EXTREME, booster="dart", rate_drop=0.5)),
        ("binary", xgboost.XGBClassifier(**EXTREME, num_parallel_tree=2, subsample=0.7)),
        ("classes", xgboost.XGBClassifier(**EXTREME)),
        ("value", lightgbm.LGBMRegressor(**LIGHT)),
        ("value", lightgbm.LGBMRegressor(**LIGHT, objective="tweedie")),
        ("binary", lightgbm.LGBMClassifier(**LIGHT, sigmoid=0.7)),
        ("binary", lightgbm.LGBMClassifier(**LIGHT, boosting_type="rf", subsample=0.6, subsample_freq=1)),
        ("classes", lightgbm.LGBMClassifier(**LIGHT)),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_scores_equal_the_librarys(con, response, model):
    with_categories = not type(model).__module__.startswith("sklearn")
    con.import_model(model.fit(*table(response, with_categories)), "m")
    x = at_thresholds(con, table(response, with_categories, seed=1)[0])
    load(con, x.assign(id=range(len(x))))
    np.testing.assert_allclose(
        scores(con), model.predict(x) if response == "value" else model.predict_proba(x), atol=1e-5
    )
    assert con.model("m").importance()["importance"].min() >= 0 and len(con.model("m").rules()) > 5


@pytest.mark.slow
@pytest.mark.parametrize("response", ["value", "binary", "classes"])
def test_shap_equals_lightgbms(con, response):
    model = (lightgbm.LGBMRegressor if response == "value" else lightgbm.LGBMClassifier)(
        **LIGHT, num_leaves=40, min_child_samples=2
    )
    con.import_model(model.fit(*table(response, True)), "m")
    load(con, x := table(response, True, seed=1)[0])
    found = con.execute("FROM SHAP (ON t ON m)").df().filter(regex="shap_|base")
    np.testing.assert_allclose(found, model.predict(x, pred_contrib=True).reshape(-1, 6), atol=1e-9)


@pytest.mark.parametrize("name", ["m.json", "m.ubj", "m.txt"])
def test_a_saved_file(con, name, tmp_path):
    x, y = table("binary", True)
    model = lightgbm.LGBMClassifier(**LIGHT) if "txt" in name else xgboost.XGBClassifier(**EXTREME)
    model.fit(x, y)
    (model.booster_ if "txt" in name else model).save_model(tmp_path / name)
    con.import_model(tmp_path / name, "m")
    load(con, x.assign(id=range(len(x))))
    np.testing.assert_allclose(scores(con), model.predict_proba(x), atol=1e-5)


def test_early_stopping_text_labels_and_names_for_an_array(con):
    x, y = table("binary", False)
    model = xgboost.XGBClassifier(early_stopping_rounds=3).fit(
        x.to_numpy(), y, eval_set=[(x[::-1].to_numpy(), y)], verbose=False
    )
    con.import_model(model, "m", inputs=list(x))
    load(con, x.assign(id=range(len(x))))
    np.testing.assert_allclose(scores(con), model.predict_proba(x.to_numpy()), atol=1e-5)
    model = tree.DecisionTreeClassifier(max_depth=3).fit(x, np.where(y, "yes", "no"))
    con.import_model(model, "words")
    assert predict(con, model="words", function="DecisionTreePredict")["prediction"].tolist() == list(model.predict(x))
    with pytest.raises(Error, match="already exists"):
        con.import_model(model, "t")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ensemble.GradientBoostingRegressor(n_estimators=1), "only trees"),
        (xgboost.XGBRegressor(n_estimators=1, booster="gblinear"), "linear"),
        (xgboost.XGBRegressor(n_estimators=1, missing=0), "reads 0 as a missing value"),
        (xgboost.XGBRegressor(n_estimators=1, objective="binary:hinge"), "binary:hinge"),
        (lightgbm.LGBMRegressor(**LIGHT, linear_tree=True), "linear_tree"),
        (lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True), "zero_as_missing"),
        (lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True), "sqrt"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(con, model, message):
    x, y = table("binary", False)
    with pytest.raises(Error, match=message):
        con.import_model(model.fit(x.fillna(0), y), "m")
    assert con.execute("SHOW TABLES").fetchall() == []


def test_a_pickle_is_never_opened(con, tmp_path):
    (tmp_path / "m.json").write_bytes(pickle.dumps(tree.DecisionTreeClassifier()))
    for fitted, message in (
        (tmp_path / "m.json", "pickle"),
        (tree.DecisionTreeClassifier(), "not fitted"),
        (3, "not a model"),
    ):
        with pytest.raises(Error, match=message):
            con.import_model(fitted, "m")


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_imported_quantile_is_judged_by_its_own_loss(con, library, is_saved, tmp_path):
    x = pd.DataFrame({"a": np.arange(200.0)})
    if library == "xgboost":
        model = xgboost.XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.8, n_estimators=3).fit(x, x["a"])
        model.save_model(path := tmp_path / "m.json")
    else:
        model = lightgbm.LGBMRegressor(objective="quantile", alpha=0.8, n_estimators=3, verbose=-1).fit(x, x["a"])
        model.booster_.save_model(path := tmp_path / "m.txt")
    con.import_model(path if is_saved else model, "m")
    usual, pinball = (
        con.call("FeatureImportance", on="m", input_table=x.assign(y=x["a"]), response_column="y", **own).fetchall()
        for own in ({}, {"objective": "pinball", "quantile": 0.8})
    )
    assert usual == pinball
