"""Save small models of the installed XGBoost beside this file, with that release's own predictions.

Run it under each old release that the tests should cover.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

HERE = Path(__file__).parent
random = np.random.RandomState(0)
x = pd.DataFrame({"a": random.normal(size=120).round(2), "code": random.choice([7, 1, 2, 30, 0], 120)})
y = x["a"] + 2 * x["code"].isin([7, 2]) + random.normal(size=120)
x["a"] = x["a"].mask(y > 3)
small = {"n_estimators": 3, "max_depth": 2}
numbers, categories = x.astype(float), x.astype({"code": "category"})

stopped = xgboost.XGBClassifier(max_depth=2, learning_rate=1, early_stopping_rounds=2)
stopped.fit(numbers[:60], 1 * (y[:60] > 1), eval_set=[(numbers[60:], 1 * (y[60:] > 1))], verbose=False)
classes = xgboost.XGBClassifier(n_estimators=2, max_depth=1).fit(numbers, np.digitize(y, [0, 2]))
dart = xgboost.XGBRegressor(**small, booster="dart", rate_drop=0.9, objective="count:poisson").fit(numbers, y.abs())
coded = xgboost.XGBRegressor(**small, tree_method="hist", enable_categorical=True).fit(categories, y)

release = ".".join(xgboost.__version__.split(".")[:2])
for name, model, scores in (
    ("stopped.ubj", stopped, stopped.predict_proba(numbers)[:, -1]),
    ("classes.json", classes, classes.predict_proba(numbers)[:, -1]),
    ("dart.json", dart, dart.predict(numbers)),
    ("categories.json", coded, coded.predict(categories)),
):
    model.save_model(HERE / f"xgboost-{release}-{name}")
    x[name] = scores
x[:40].to_csv(HERE / f"xgboost-{release}.csv", index_label="id")
