"""Whatever options it was trained with, an imported model scores as its library does, or is refused by name."""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from importing import (
    EXTREME,
    LIGHT,
    assert_imports,
    assert_scores,
    extreme,
    library_scores,
    light,
    release,
    table,
    with_levels,
)
from scipy import sparse
from sklearn import ensemble, tree
from support import load, predict

from indb_trees import Error

SAVED = Path(__file__).parent / "saved"
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")]
takes_categories = pytest.mark.skipif(release(sklearn) < (1, 10), reason="scikit-learn 1.10 brought categories")

# Each objective, with the response that it takes and its own options.
EXTREME_OBJECTIVES = [
    *(("value", {"objective": f"reg:{name}"}) for name in ("squarederror", "squaredlogerror", "absoluteerror")),
    *(("value", {"objective": name}) for name in ("reg:gamma", "reg:tweedie", "count:poisson", "survival:cox")),
    ("value", {"objective": "reg:pseudohubererror", "base_score": 2}),
    ("value", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
    ("binary", {}),
    ("binary", {"base_score": 0.2, "scale_pos_weight": 3}),
    ("binary", {"objective": "multi:softprob", "num_class": 2}),
    ("classes", {"base_score": 0.3}),
    ("classes", {"objective": "multi:softmax"}),
]
if release(xgboost) >= (3, 3):
    EXTREME_OBJECTIVES.append(("value", {"objective": "reg:expectileerror", "expectile_alpha": 0.8}))
EXTREME_OPTIONS = [
    {"booster": "dart", "rate_drop": 0.5, "one_drop": 1},
    {"booster": "dart", "rate_drop": 0.7, "skip_drop": 0.3, "normalize_type": "forest"},
    {"rate_drop": 0.5, "one_drop": 1},
    {"num_parallel_tree": 2, "subsample": 0.7, "colsample_bynode": 0.6},
    {"max_cat_to_onehot": 10, "tree_method": "approx"},
    {"grow_policy": "lossguide", "max_leaves": 6, "max_depth": 0, "max_bin": 4},
    {"gamma": 1e9},
]
LIGHT_OBJECTIVES = [
    *(("value", {"objective": name}) for name in ("l2", "l1", "huber", "fair", "quantile", "mape")),
    *(("value", {"objective": name}) for name in ("poisson", "gamma", "tweedie")),
    ("binary", {"sigmoid": 2.5, "is_unbalance": True}),
    ("binary", {"objective": "multiclass", "num_class": 2}),
    ("classes", {"class_weight": "balanced"}),
]
LIGHT_OPTIONS = [
    {"boosting_type": "dart", "drop_rate": 0.6, "skip_drop": 0},
    {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
    {"data_sample_strategy": "goss", "learning_rate": 0.5},
    {"use_missing": False, "boost_from_average": False},
    {"max_cat_to_onehot": 10, "extra_trees": True, "path_smooth": 2},
    {"min_split_gain": 1e9},
]


def pytest_generate_tests(metafunc):
    """Each objective meets two sets of options in turn, and so each set meets several objectives."""
    if "case" in metafunc.fixturenames:
        cases = [
            (library, response, objective | options[(2 * turn + step) % len(options)])
            for library, objectives, options in (
                ("xgboost", EXTREME_OBJECTIVES, EXTREME_OPTIONS),
                ("lightgbm", LIGHT_OBJECTIVES, LIGHT_OPTIONS),
            )
            for turn, (response, objective) in enumerate(objectives)
            for step in (0, 1)
        ]
        metafunc.parametrize("case", cases, ids=lambda case: "-".join(map(str, [*case[:2], *case[2].values()])))


def test_every_objective_and_way_of_boosting(con, case):
    library, response, options = case
    if response == "value":
        model = extreme(**options) if library == "xgboost" else light(**options)
    elif library == "xgboost":
        model = xgboost.XGBClassifier(**EXTREME | options)
    else:
        model = lightgbm.LGBMClassifier(**LIGHT | options)
    assert_imports(con, model.fit(*table(response, True)), table(response, True, seed=1)[0][:100])


def test_rankers_survival_times_and_offsets(con):
    x, y = table("classes", True)
    times = xgboost.DMatrix(x, label_lower_bound=y + 1, label_upper_bound=y + 2, enable_categorical=True)
    for model in (
        xgboost.XGBRanker(**EXTREME).fit(x, y, qid=np.arange(900) // 30),
        lightgbm.LGBMRanker(**LIGHT).fit(x, y, group=[30] * 30),
        xgboost.train({"objective": "survival:aft", "max_depth": 3}, times, 3),
        extreme().fit(x, y, base_margin=x["c"]),
        light().fit(x, y, init_score=x["c"]),
        light().fit(x, y, init_model=light().fit(x, -y).booster_),
    ):
        assert_imports(con, model, x[:100])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_model_that_stopped_early_scores_as_the_object_that_saved_it(con, library, tmp_path):
    x, y = table("value", True)
    if library == "xgboost":
        model = extreme(n_estimators=50, learning_rate=1, early_stopping_rounds=3, num_parallel_tree=2)
        booster = model.fit(x[:200], y[:200], eval_set=[(x, y)], verbose=False).get_booster()
        assert np.abs(library_scores(booster, x) - model.predict(x)).max() > 0.1
        saving = {"estimator.json": model, "estimator.ubj": model, "booster.ubj": booster}
    else:
        rows, stop = lightgbm.Dataset(x[:200], y[:200]), [lightgbm.early_stopping(3, verbose=False)]
        options = {"learning_rate": 1, "verbose": -1}
        model = booster = lightgbm.train(
            options, rows, valid_sets=[rows.create_valid(x, y)], callbacks=stop, keep_training_booster=True
        )
        assert booster.best_iteration < booster.current_iteration()
        saving = {"booster.txt": booster}
    for name, own in saving.items():
        own.save_model(tmp_path / name)
        for fitted in (own, tmp_path / name):
            con.execute("DROP TABLE IF EXISTS m")
            con.import_model(fitted, "m")
            assert_scores(con, x, library_scores(own, x))


@pytest.mark.parametrize("version", ["1.7", "2.1"])
def test_files_of_old_releases(con, version):
    rows = pd.read_csv(SAVED / f"xgboost-{version}.csv")
    for name in ("stopped.ubj", "classes.json", "dart.json"):
        con.execute("DROP TABLE IF EXISTS m")
        con.import_model(SAVED / f"xgboost-{version}-{name}", "m")
        assert_scores(con, rows[["a", "code"]], rows[name])
    with pytest.raises(Error, match=r"does not store the values of the categories of code.*`sample`"):
        con.import_model(SAVED / f"xgboost-{version}-categories.json", "coded")


def test_a_slice_never_takes_codes_for_values(con):
    x, y = with_levels([3, 0, 2, 1])
    whole = extreme().fit(x, y).get_booster()
    if release(xgboost) >= (3, 4):
        assert_imports(con, whole[:2], x)
    else:
        with pytest.raises(Error, match="does not store the values"):
            con.import_model(whole[:2], "m")


TEXTS = [["b", "", "it's", "A", "a"], ["1", "01", "1.0", "nan"], [" padded ", "x  ", "y"]]
WHOLE = [[3, 0, 2, 1], [-5, 2**60 + 1, 2**60, 7], np.array([200, 3, 9], np.uint8)]
OTHERS = [[True, False], [0.5, 2.0, -1e-7, 1e22], ["Zürich", "東京", "e\u0301", "z"]]


@pytest.mark.parametrize("values", [*TEXTS, *WHOLE], ids=str)
def test_xgboosts_categories_of_every_type(con, values):
    x, y = with_levels(values)
    assert_imports(con, extreme().fit(x, y), x)


@pytest.mark.parametrize("values", [*TEXTS, *WHOLE, *OTHERS], ids=str)
def test_lightgbms_categories_of_every_type_with_unused_and_unseen_ones(con, values):
    x, y = with_levels(values)
    is_kept = x["level"].cat.codes != 2
    assert_imports(con, light().fit(x[is_kept], y[is_kept]), x)
    seen = x[is_kept].assign(level=x["level"][is_kept].cat.remove_unused_categories())
    assert_imports(con, light().fit(seen, y[is_kept]), x)


@pytest.mark.parametrize("type", ["FLOAT", "DOUBLE"])
def test_float32_categories_in_a_column_of_either_width(con, type):
    x, y = with_levels(np.array([0.1, 0.2, 0.7], np.float32))
    model = light().fit(x, y)
    con.import_model(model, "m")
    load(con, x.astype({"level": np.float32}))
    found = predict(con, f"(SELECT a, level::{type} AS level FROM t)", "Accumulate('a')").sort_values("a")
    np.testing.assert_allclose(found["prediction"], model.predict(x.sort_values("a")))


def test_boolean_categories_in_a_column_of_text(con):
    x, y = with_levels([True, False])
    model = light().fit(x, y)
    con.import_model(model, "m")
    assert_scores(con, x.assign(level=x["level"].cat.rename_categories(["True", "False"])), model.predict(x))


@pytest.mark.parametrize("twins", [("a", "a "), ("a", " a"), ("", " "), ("\u00e9", "e\u0301"), (1, "1")], ids=ascii)
def test_levels_that_read_alike_must_go_the_same_way(con, twins):
    x, y = with_levels([*twins, "b", "c"], effects=[0, 9, 0, 9])
    models = [light(), extreme()] if twins[0] in ("a", "") else [light()]
    for model in models:
        with pytest.raises(Error, match=r"tells the category .* of level from"):
            con.import_model(model.fit(x, y), "m")
    x, y = with_levels([*twins, "b", "c"], effects=[9, 9, 0, 0])
    model = light(n_estimators=1, num_leaves=2, max_cat_to_onehot=1).fit(x, y)
    con.import_model(model, "m")
    assert_scores(con, x.assign(level=x["level"].astype("string")), model.predict(x))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_codes_in_an_array(con, library):
    x, y = with_levels([0, 1, 2, 3, 40])
    x = x.astype(float)
    if library == "xgboost":
        model = extreme(feature_types=["q", "c"]).fit(x.to_numpy(), y)
    else:
        model = light().fit(x.to_numpy(), y, categorical_feature=[1])
    con.import_model(model, "m", inputs=x.columns)
    x = pd.concat([x, *(x[:20].assign(level=code) for code in (-1, -40, 4, 41, 2**24, 2**32 + 1, 1e30))])
    assert_scores(con, x, model.predict(x.to_numpy()))
    for code in ("2.5", "'2.5'", "-0.5::DOUBLE"):
        with pytest.raises(Error, match=r"level holds '.*\.5', but the model needs whole number"):
            predict(con, f"(SELECT 1 AS a, {code} AS level)")


@pytest.mark.parametrize("codes", [3, 4, 9])
def test_lightgbm_with_an_ordered_and_an_explicit_category_is_not_guessed_at(con, codes):
    x, y = with_levels([10, 20, 30, 40], ordered=True)
    x["shop"] = np.arange(len(x)) % codes
    for explicit in (["shop"], "auto"):
        with pytest.raises(Error, match=r"which of its features were category columns.*`sample`"):
            con.import_model(light().fit(x, y + x["shop"] % 2, categorical_feature=explicit), "m")


def test_lightgbms_usual_categories_need_no_sample_beside_flags_and_constants(con):
    x, y = with_levels([10, 20, 30, 40])
    x = x.assign(flag=x["a"] > 0, same=pd.Categorical(["k"] * len(x)), sex=pd.Categorical(np.where(y > 2, "f", "m")))
    model = light().fit(x, y)
    con.import_model(model, "m")
    assert_scores(con, x, model.predict(x))


def with_zeros(kind):
    random = np.random.default_rng(0)
    present = random.random((400, 4)) < 0.3
    x = {
        "indicators": present * 1.0,
        "scaled": present / present.std(axis=0),
        "beside numbers": np.column_stack([present[:, :2], random.normal(size=(400, 2))]),
        "counts": random.poisson(0.7, (400, 4)) * 1.0,
        "shares": present * random.random((400, 4)),
        "signed": present * random.normal(size=(400, 4)),
        "signs": random.integers(-1, 2, (400, 4)) * 1.0,
    }[kind]
    return x, x @ [1, -2, 3, 0.5] + random.normal(size=400)


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("kind", ["indicators", "scaled", "beside numbers", "counts", "shares", "signed", "signs"])
def test_xgboost_on_a_sparse_matrix_is_refused_and_on_an_array_is_not(con, kind, method):
    x, y = with_zeros(kind)
    model = extreme(tree_method=method, enable_categorical=False).fit(sparse.csr_matrix(x), y)
    for fitted in (model, model.get_booster()):
        with pytest.raises(Error, match="sparse matrix"):
            con.import_model(fitted, "m")
    con.import_model(model.fit(x, y), "m")
    assert_scores(con, pd.DataFrame(x).add_prefix("x"), model.predict(x))


@pytest.mark.parametrize("model", [light(), tree.DecisionTreeRegressor(max_depth=4)], ids=["lightgbm", "sklearn"])
def test_the_other_libraries_read_an_absent_entry_as_zero(con, model):
    x, y = with_zeros("signed")
    con.import_model(model.fit(sparse.csr_matrix(x), y), "m")
    assert_scores(con, pd.DataFrame(x).add_prefix("x"), model.predict(sparse.csr_matrix(x)))


@pytest.mark.parametrize("model", [extreme(), light(), tree.DecisionTreeRegressor()], ids=type)
def test_values_at_the_ends_of_float32(con, model):
    values = [np.nan, -3.4e38, -1e30, -1e-36, 0, 1e-45, 1e-36, 1, 2**24 + 1, 1e30, 3.4e38]
    is_light = isinstance(model, lightgbm.LGBMModel)
    values += [-np.inf, np.inf] if is_light else []
    x = pd.DataFrame({"a": np.repeat(values, 30)})
    con.import_model(model.fit(x, np.repeat(np.arange(len(values)) * 3 % 7, 30)), "m")
    if not isinstance(model, tree.DecisionTreeRegressor):
        values += [-np.inf, -1e301, -1e39, -3.4028235e38, 3.4028235e38, 1e39, 1e301, np.inf]
    x = pd.DataFrame({"a": values})
    assert_scores(con, x, model.predict(x))


@pytest.mark.parametrize(
    ("response", "model"),
    [
        ("classes", tree.ExtraTreeClassifier(max_depth=5, criterion="entropy", class_weight={0: 0.1, 1: 5, 2: 0})),
        ("binary", tree.DecisionTreeClassifier(max_depth=5, monotonic_cst=[0, -1, 1], ccp_alpha=1e-4)),
        ("value", tree.DecisionTreeRegressor(max_depth=4, criterion="absolute_error")),
        ("value", tree.DecisionTreeRegressor(min_impurity_decrease=1e9)),
        ("value", ensemble.RandomForestRegressor(3, max_depth=4, criterion="poisson", max_samples=0.5)),
        ("value", ensemble.RandomForestRegressor(3, max_depth=4, monotonic_cst=[1, -1, 0])),
        ("classes", ensemble.RandomForestClassifier(3, max_depth=4, class_weight="balanced_subsample")),
        ("classes", ensemble.ExtraTreesClassifier(3, max_leaf_nodes=9, bootstrap=True, criterion="log_loss")),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_scikit_learns_options(con, response, model):
    x, y = table(response, False)
    assert_imports(con, model.set_params(random_state=0).fit(x, y, sample_weight=x["c"]), x[:100])


@takes_categories
@pytest.mark.parametrize(
    "values", [TEXTS[0], WHOLE[0], [f"s{i}" for i in range(70)], [0.5, 2.0, 3.0], OTHERS[2]], ids=len
)
@pytest.mark.parametrize(
    "kind", [tree.DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor]
)
def test_scikit_learns_categories_with_nulls_and_unseen_ones(con, kind, values):
    x, y = with_levels(values)
    model = kind(max_depth=4, categorical_features="from_dtype", random_state=0)
    model.set_params(**{"n_estimators": 3} if "n_estimators" in model.get_params() else {})
    is_kept = x["level"].cat.codes != 1
    assert_imports(con, model.fit(x[is_kept], y[is_kept]), x)


@takes_categories
def test_scikit_learns_categories_in_an_array_and_with_none(con):
    x, y = with_levels(["p", "q", "r"])
    rows = x.astype(object).where(x.notna(), None).to_numpy()
    model = tree.DecisionTreeClassifier(max_depth=4, categorical_features=[1]).fit(rows, y > 1.5)
    con.import_model(model, "m", inputs=list(x))
    assert_scores(con, x, model.predict_proba(rows))
    forest = ensemble.RandomForestRegressor(1, categorical_features=[1]).fit(rows, y)
    with pytest.raises(Error, match="Import the forest"):
        con.import_model(forest.estimators_[0], "one")


@pytest.mark.parametrize(
    "labels",
    [[True, False], [-7, 2**53 + 1, 0], [2.0, -1.0], ["No", " yes", "it's", "é"], np.array([9, 200], np.uint8), [5]],
    ids=str,
)
def test_a_prediction_is_the_librarys_class_with_its_type(con, labels):
    x, y = table("value", False)
    y = np.array(labels)[(y.rank() * len(labels) // 901).astype(int)]
    load(con, x.assign(id=range(len(x))))
    models = [tree.DecisionTreeClassifier(max_depth=3), lightgbm.LGBMClassifier(**LIGHT)]
    for number, model in enumerate(models if len(labels) > 1 else models[:1]):
        con.import_model(model.fit(x, y), f"m{number}")
        found = predict(con, "t", "IDColumn('id')", f"m{number}").sort_values("id")["prediction"].tolist()
        assert list(map(repr, found)) == list(map(repr, model.predict(x).tolist()))


class Shifted(ensemble.RandomForestRegressor):
    def predict(self, X):
        return super().predict(X) + 0.01


@pytest.mark.parametrize(
    ("model", "response", "message"),
    [
        (Shifted(2, max_depth=2), "binary", "its own predictions differ from those of its trees"),
        (extreme(objective="binary:logistic"), "binary", "regressor with the objective binary:logistic"),
        (xgboost.XGBClassifier(n_estimators=1, objective="count:poisson"), "binary", "classifier with the objective"),
        (extreme(objective="reg:logistic"), "binary", "reg:logistic"),
        (extreme(objective="binary:logitraw"), "binary", "binary:logitraw"),
        (extreme(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), "value", "several outputs"),
        (xgboost.XGBClassifier(n_estimators=1, multi_strategy="multi_output_tree"), "classes", "multi_output_tree"),
        (extreme(n_estimators=0), "value", "no trees"),
        (light(objective="binary"), "binary", "another kind of estimator"),
        (light(objective="cross_entropy"), "binary", "cross_entropy"),
        (light(objective=lambda y, score: (score - y, np.ones(len(y)))), "value", "objective custom"),
        (lightgbm.LGBMClassifier(**LIGHT, objective="multiclassova"), "classes", "multiclassova"),
        (lightgbm.LGBMClassifier(**LIGHT, pred_early_stop=True), "binary", "pred_early_stop"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_would_score_differently_is_refused_by_name(con, model, response, message):
    with pytest.raises(Error, match=message):
        con.import_model(model.fit(*table(response, False)), "m")
    assert con.execute("SHOW TABLES").fetchall() == []


def test_bad_input_is_refused_by_name(con, tmp_path):
    x, y = table("binary", False)
    model, text = light().fit(x, y), light().fit(x, y).booster_.model_to_string()
    for name, content in {
        "half.txt": text[:900],
        "most.txt": text[:-200],
        "edited.txt": text.replace("num_leaves=", "num_loaves="),
        "other.json": '{"a": 1}',
        "none": "",
    }.items():
        (tmp_path / name).write_text(content)
    for fitted, inputs, message in (
        (model, "abc", "must be a list"),
        (model, ["a", "b"], "needs 3 names"),
        (model, ["a", "b", "c", "c"], "needs 3 names"),
        (model, ["a", "A", "c"], "needs 3 names"),
        (model, ["a", "", "c"], "needs 3 names"),
        (model, 3, "not iterable"),
        (light(), None, "not fitted"),
        (extreme(), None, "not fitted"),
        (xgboost.DMatrix(x), None, "only an estimator or a Booster"),
        (lightgbm.Dataset(x), None, "only an estimator or a Booster"),
        (lightgbm.LGBMClassifier(**LIGHT).fit(x, 0 * y), None, "for 2 classes, but it has 1"),
        (tree.DecisionTreeClassifier().fit(x, np.where(y, "a", "a ")), None, "trailing blanks"),
        (tmp_path / "half.txt", None, "cut short"),
        (tmp_path / "edited.txt", None, "num_leaves"),
        (tmp_path / "most.txt", None, "cut short"),
        (tmp_path / "other.json", None, "other.json cannot be imported"),
        (tmp_path / "none", None, "from save_model"),
        (tmp_path / "absent.json", None, "No such file"),
    ):
        with pytest.raises(Error, match=message):
            con.import_model(fitted, "m", inputs)
