"""One timed run, in a process of its own: `contestants.py NAME DATABASE TASK` prints its figures as JSON.

A contestant sets up, yields, does the timed work, yields, and may then yield its held-out quality.
"""

import json
import os
import resource
import sys
import time

import duckdb
import numpy as np

THREADS = os.cpu_count()
OURS = {
    "boost": ("XGBoost", "IterNum({trees}) MaxDepth({depth})"),
    "tree": ("DecisionTree", "MaxDepth({depth})"),
    "ada": ("AdaBoost", "IterNum({trees}) MaxDepth({depth})"),
    "forest": ("DecisionForest", "NumTrees({trees}) MaxDepth({depth})"),
}
TOOLS = {
    "ConfusionMatrix": "OUT VOLATILE TABLE StatTable (s) USING ObsColumn('grade') PredictColumn('guess')",
    "TD_ClassificationEvaluator": "USING ObservationColumn('grade') PredictionColumn('guess') NumLabels(5)",
    "TD_RegressionEvaluator": "USING ObservationColumn('amount') PredictionColumn('estimate')",
    "TD_ROC": "OUT VOLATILE TABLE OutputTable (c) USING ObservationColumn('y') ProbabilityColumn('chance')",
    "Unpivoting": "USING TargetColumns('amount', 'estimate', 'grade') Accumulate('id')",
    "TD_Unpivoting": "USING TargetColumns('amount', 'estimate', 'grade') IDColumn('id')",
}


def export(con, query):
    frame = con.sql(query).to_arrow_table().to_pandas(strings_to_categorical=True, self_destruct=True)
    return frame, frame.pop("y")


def held_out(con, like):
    x, y = export(con, "FROM test")
    for name in like.select_dtypes("category"):
        x[name] = x[name].cat.set_categories(like[name].cat.categories)
    return x, y.to_numpy()


def quality(task, y, scores):
    """Mean squared error; or from the chance of class 1, log loss for boosting and the error rate for the rest."""
    if task["regression"]:
        return np.mean((y - scores) ** 2)
    if task["model"] == "boost":
        return -np.mean(np.log(np.where(y == 1, scores, 1 - scores).clip(1e-15)))
    return np.mean((scores > 0.5) != y)


def train_ours(con, task, table="train"):
    function, arguments = OURS[task["model"]]
    con.execute(
        f"FROM {function} (ON {table} OUT VOLATILE TABLE OutputTable (m) USING ResponseColumn('y') "
        f"ModelType('{'regression' if task['regression'] else 'classification'}') "
        f"{arguments.format(**task)} {task['extra']})"
    )


def ours(con, task):
    import indb_trees
    import indb_trees.session.statement

    con = indb_trees.connect(con)
    yield
    train_ours(con, task)
    yield
    extra = "" if task["regression"] else "OutputProb('true') Responses(1)"
    scored = con.execute(f"FROM Predict (ON test ON m AS Model USING Accumulate('y') {extra})").df()
    yield quality(task, scored["y"], scored["prediction" if task["regression"] else "prob_1"])


def fit_lightgbm(x, y, task):
    import lightgbm

    options = {"objective": "regression" if task["regression"] else "binary", "num_threads": THREADS, "verbose": -1}
    options |= {"max_depth": task["depth"], "num_leaves": 2 ** task["depth"], "learning_rate": 0.1, "lambda_l2": 1}
    if task["model"] == "forest":
        options |= {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.632, "lambda_l2": 0}
        options |= {"feature_fraction_bynode": int(x.shape[1] ** 0.5) / x.shape[1]}
    return lightgbm.train(options, lightgbm.Dataset(x, y), task["trees"])


def lightgbm(con, task, query="FROM train"):
    import lightgbm  # noqa: F401 (loading a library is not timed)

    yield
    x, y = export(con, query)
    model = fit_lightgbm(x, y, task)
    yield
    x, y = held_out(con, x)
    yield quality(task, y, model.predict(x))


def lightgbm_on_a_tenth(con, task):
    return lightgbm(con, task, "FROM train USING SAMPLE 10% (bernoulli, 1)")


def xgboost(con, task):
    import xgboost

    options = {"objective": "reg:squarederror" if task["regression"] else "binary:logistic", "nthread": THREADS}
    yield
    x, y = export(con, "FROM train")
    data = xgboost.QuantileDMatrix(x, y, enable_categorical=True)
    model = xgboost.train(options | {"max_depth": task["depth"], "eta": 0.1}, data, task["trees"])
    yield
    x, y = held_out(con, x)
    yield quality(task, y, model.inplace_predict(x))


def scikit_learn(con, task):
    from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    model = tree = DecisionTreeClassifier(max_depth=task["depth"], random_state=0)
    if task["model"] == "ada":
        model = AdaBoostClassifier(tree, n_estimators=task["trees"], random_state=0)
    elif task["model"] == "forest":
        model = RandomForestClassifier(task["trees"], max_depth=task["depth"], n_jobs=THREADS, random_state=0)
    yield
    x, y = export(con, "FROM train")
    model.fit(x, y)
    yield
    x, y = held_out(con, x)
    yield quality(task, y, model.predict_proba(x)[:, 1])


def joinboost(_, task):
    """It needs an older DuckDB, so it runs in an environment of its own, on a Parquet copy."""
    from joinboost.app import GradientBoosting
    from joinboost.executor import DuckdbExecutor
    from joinboost.joingraph import JoinGraph

    con = duckdb.connect()
    con.execute("CREATE TABLE train AS FROM read_parquet(?)", [task["parquet"]])
    graph = JoinGraph(DuckdbExecutor(con))
    graph.add_relation("train", [name for name in con.table("train").columns if name != "y"], y="y")
    model = GradientBoosting(2 ** task["depth"], 0.1, task["depth"], task["trees"])
    yield
    model.fit(graph)
    yield


def ours_scoring(con, task):
    import indb_trees

    con = indb_trees.connect(con)
    train_ours(con, task, "test")
    rows = f"(FROM train LIMIT {task['scored']})" if task["scored"] else "train"
    yield
    call = task.get("call", "Predict ({} USING Accumulate('y') OutputProb('t'))").format(f"ON {rows} ON m")
    con.execute(f"CREATE TEMPORARY TABLE scored AS FROM {call}")
    yield


def ours_key_value(con, task):
    """Ten of 10,000 attributes for each id. `scored` times scoring instead of training."""
    import indb_trees

    con = indb_trees.connect(con)
    con.execute("""
        CREATE TEMPORARY TABLE facts AS
        SELECT train.rowid AS id, 'a' || (j * 1000 + floor(1000 * pow(abs(sin(x0 * (j + 1))), 4))::INTEGER) AS k,
            x1 AS v, y
        FROM train, range(10) AS r(j)""")
    columns = "IDColumn('id') AttributeNameColumn('k') AttributeValueColumn('v')"
    if task["scored"]:
        train_ours(con, task | {"extra": columns}, "facts")
    yield
    if task["scored"]:
        con.execute(f"CREATE TEMPORARY TABLE scored AS FROM Predict (ON facts ON m USING {columns})")
    else:
        train_ours(con, task | {"extra": columns}, "facts")
    yield


def lightgbm_scoring(con, task):
    model = fit_lightgbm(*export(con, "FROM test"), task)
    yield
    x, y = export(con, "FROM train")
    chance = model.predict(x)
    con.register("result", y.to_frame().assign(prediction=chance > 0.5, prob=np.maximum(chance, 1 - chance)))
    con.execute("CREATE TEMPORARY TABLE scored AS FROM result")
    yield


def lightgbm_shap(con, task):
    model = fit_lightgbm(*export(con, "FROM test"), task)
    yield
    model.predict(export(con, f"FROM train LIMIT {task['scored']}")[0], pred_contrib=True)
    yield


def orbital_scoring(con, task):
    import orbital
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.pipeline import Pipeline

    x, y = export(con, "FROM test LIMIT 20000")
    model = GradientBoostingClassifier(n_estimators=task["trees"], max_depth=task["depth"], random_state=0)
    types = dict.fromkeys(x.columns, orbital.types.DoubleColumnType())
    parsed = orbital.parse_pipeline(Pipeline([("model", model)]).fit(x, y), types)
    sql = orbital.export_sql("train", parsed, separate_trees=True, optimize=False)
    yield
    con.execute(f"CREATE TEMPORARY TABLE scored AS {sql}")
    yield


def ours_tuning(con, task):
    import optuna  # noqa: F401

    import indb_trees
    import indb_trees.session.statement

    con = indb_trees.connect(con)
    yield
    con.execute("""FROM AutoTune (ON train OUT VOLATILE TABLE OutputTable (m)
        USING Function('DecisionTree') ResponseColumn('y') MaxEvals(30))""")
    yield
    yield con.execute(
        "SELECT avg((prediction <> y)::INTEGER) FROM Predict (ON test ON m USING Accumulate('y'))"
    ).fetchone()[0]


def scikit_learn_tuning(con, task):
    """The same search: 30 trials on a 30% holdout, one on each core at a time, and then the best on all rows."""
    import optuna
    from sklearn.model_selection import train_test_split
    from sklearn.tree import DecisionTreeClassifier

    def error(trial):
        options = {"max_depth": trial.suggest_int("max_depth", 1, 19)}
        options["criterion"] = trial.suggest_categorical("criterion", ["gini", "entropy"])
        return 1 - DecisionTreeClassifier(**options, random_state=0).fit(known, answers).score(held, truth)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    yield
    x, y = export(con, "FROM train")
    known, held, answers, truth = train_test_split(x, y, test_size=0.3, stratify=y, random_state=0)
    study = optuna.create_study(sampler=optuna.samplers.NSGAIISampler(population_size=10, seed=0))
    study.optimize(error, n_trials=30, n_jobs=THREADS)
    model = DecisionTreeClassifier(**study.best_params, random_state=0).fit(x, y)
    yield
    x, y = held_out(con, x)
    yield 1 - model.score(x, y)


def ours_tool(con, task):
    import scipy.special  # noqa: F401

    import indb_trees
    import indb_trees.session.statement

    con = indb_trees.connect(con)
    yield
    con.execute(f"CREATE TEMPORARY TABLE result AS FROM {task['tool']} (ON train {TOOLS[task['tool']]})")
    yield


def exported_tool(con, task):
    from sklearn import metrics

    def columns(names):
        return con.sql(f"SELECT {names} FROM train").to_arrow_table().to_pandas(strings_to_categorical=True)

    yield
    if "Unpivoting" in task["tool"]:
        facts = columns("id, amount, estimate, grade").melt("id")
        con.register("facts", facts)
        value = "value::VARCHAR" if task["tool"] == "Unpivoting" else "value"
        con.execute(f"CREATE TEMPORARY TABLE result AS SELECT id, variable, {value} FROM facts")
    elif task["tool"] == "TD_ROC":
        y, chance = columns("y, chance").to_numpy().T
        metrics.auc(*metrics.roc_curve(y, chance)[:2])
    elif task["tool"] == "TD_RegressionEvaluator":
        frame = columns("amount, estimate")
        names = "mean_absolute_error mean_squared_error mean_squared_log_error mean_absolute_percentage_error max_error"
        for name in f"{names} r2_score explained_variance_score mean_poisson_deviance mean_gamma_deviance".split():
            getattr(metrics, name)(frame["amount"], frame["estimate"])
    else:
        frame = columns("grade, guess")
        metrics.confusion_matrix(frame["grade"], frame["guess"])
    yield


def main(name, database, task):
    con = None if name == "joinboost" else duckdb.connect(database, read_only=True)
    for statement in ["SET enable_progress_bar = false", *task["setup"]] if con else []:
        con.execute(statement)
    steps = globals()[name](con, task)
    next(steps)
    started = time.perf_counter()
    next(steps)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        json.dumps(
            {"seconds": seconds, "peak": peak, "quality": next(map(float, steps), None) if task["judged"] else None}
        )
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
