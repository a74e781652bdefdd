"""Tables for other libraries to train on, and a comparison of an imported model's scores with its library's."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from support import load, nodes, scores

LIGHT = {"n_estimators": 4, "num_leaves": 8, "verbose": -1, "min_data_per_group": 5}
EXTREME = {"n_estimators": 4, "max_depth": 3, "enable_categorical": True}


def release(library):
    return tuple(int(part) for part in library.__version__.split(".")[:2])


def table(response, with_categories, seed=0):
    random = np.random.default_rng(seed)
    x = pd.DataFrame({"a": random.normal(size=900), "b": random.integers(-5, 5, 900) / 10, "c": random.random(900)})
    y = x["a"] + 3 * x["b"] + x["c"] + random.normal(size=900)
    x["a"] = x["a"].mask(y + random.normal(size=900) > 2.5)
    if with_categories:
        x["text"] = pd.Categorical(random.choice(list("qrstuv"), 900))
        x["code"] = pd.Categorical(random.choice([3, 10, 200, 7, 5], 900))
        y += 2 * x["text"].isin(["q", "t"]) - 2 * x["code"].isin([200, 3])
        x["text"] = x["text"].mask(random.random(900) < 0.1)
    return x, {"value": np.exp(y / 3), "binary": 1 * (y > 0), "classes": np.digitize(y, [-1, 1])}[response]


def with_levels(values, effects=None, ordered=False, rows=400):
    """A number and a category with NULLs, and a response that differs from level to level."""
    random = np.random.default_rng(0)
    codes = random.integers(-1, len(values), rows)
    x = pd.DataFrame({"a": random.normal(size=rows), "level": pd.Categorical.from_codes(codes, values, ordered)})
    effects = np.arange(len(values)) * 2 % 5 if effects is None else np.array(effects)
    return x, np.where(codes < 0, 1, effects[codes]) + 0.3 * x["a"]


def at_thresholds(con, x):
    """Rows on and beside each threshold, as a DOUBLE and as a float32; and NULLs where training had none."""
    parts = [x, *(x[:30].assign(**{name: x[name][:30].where(np.zeros(30, bool))}) for name in x)]
    for name, own in nodes(con).dropna(subset="high").groupby("input"):
        cuts = own["high"].to_numpy()
        narrow = cuts.astype(np.float32)
        values = np.concatenate([[0], *(np.nextafter(v, v + step) for v in (cuts, narrow) for step in (-1, 0, 1))])
        parts.append(x.sample(len(values), replace=True, random_state=0).assign(**{name: values}))
    return pd.concat(parts, ignore_index=True)


def library_scores(model, x):
    if isinstance(model, xgboost.Booster):
        return model.predict(xgboost.DMatrix(x, enable_categorical=True))
    return model.predict_proba(x) if hasattr(model, "predict_proba") else model.predict(x)


def assert_scores(con, x, expected):
    """The model `m` gives these scores in SQL. For two classes, the second's probability will do."""
    plain = {name: x[name].astype(object).where(x[name].notna(), None) for name in x.select_dtypes("category")}
    load(con, x.assign(id=range(len(x)), **plain))
    found = scores(con)
    np.testing.assert_allclose(found[:, -1] if found.ndim > np.ndim(expected) else found, expected, 1e-5, 1e-5)


def assert_imports(con, model, x, **facts):
    """It scores as its library does on these rows, on NULLs and at its cuts."""
    con.execute("DROP TABLE IF EXISTS m")
    con.import_model(model, "m", **facts)
    x = at_thresholds(con, x)
    assert_scores(con, x, library_scores(model, x))


def light(**options):
    return lightgbm.LGBMRegressor(**LIGHT | options)


def extreme(**options):
    return xgboost.XGBRegressor(**EXTREME | options)
