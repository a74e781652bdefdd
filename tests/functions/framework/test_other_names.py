"""An argument under another library's name is answered with ours, and never with one that has no effect."""

import re

import lightgbm
import pytest
import xgboost
from sklearn import ensemble

from indb_trees import Error
from indb_trees.functions.catalogue import FUNCTIONS, TRAINERS, WRAPPERS, wrapping
from indb_trees.functions.framework.other_names import advice_on_argument
from indb_trees.functions.framework.spec import find

# For each trainer: what a user writes, and what is offered.
OFFERS = {
    "XGBoost": """NumTrees:IterNum n_estimators:IterNum NTREES:IterNum num_iterations:IterNum n_estimater:IterNum
        eta:ShrinkageFactor gamma:MinGain reg_lambda:RegularizationLambda RIDGE:RegularizationLambda
        lambda_l1:RegularizationAlpha alpha:RegularizationAlpha subsample:SampleFraction SAMPLINGRATE:SampleFraction
        colsample_bytree:ColumnSubSampling VARS_TO_TRY:Mtry min_child_samples:MinLeafSize num_leaves:MaxDepth
        max_bin:NumBins random_state:Seed scale_pos_weight:ClassWeights monotone_constraints:Monotone
        loss:LossFunction STAGNATION:EarlyStoppingRounds categorical_feature:CategoricalInputs""",
    "DecisionForest": """IterNum:NumTrees n_estimators:NumTrees max_features:Mtry feature_fraction:Mtry
        max_samples:SampleFraction criterion:SplitMeasure min_samples_split:MinNodeSize sample_weight:WeightColumn""",
    "DecisionTree": """max_leaf_nodes:NumLeaves ccp_alpha:Prune GROW:SplitMeasure ASSIGNMISSING:MissingValues
        NSURROGATES:NumSurrogates min_samples_leaf:MinLeafSize TARGET:ResponseColumn class_weight:ClassWeights""",
    "AdaBoost": "NumTrees:IterNum n_estimators:IterNum",
}


def pairs(text):
    return [pair.split(":") for pair in text.split()]


@pytest.mark.parametrize("trainer", OFFERS)
def test_in_sql_and_in_python_under_every_wrapper(con, trainer):
    for theirs, ours in pairs(OFFERS[trainer]):
        message = rf"has no argument {theirs}\. Did you mean {ours}\?"
        with pytest.raises(Error, match=message):
            con.execute(f"SELECT * FROM {trainer} (ON t USING {theirs}(10))")
        with pytest.raises(Error, match=message):
            con.call(trainer, on="t", **{theirs: 10})
        for wrapper in ("CrossValidate", "AutoTune"):
            with pytest.raises(Error, match=message):
                con.call(wrapper, on="t", Function=trainer, **{theirs: 10})


def test_the_offer_depends_on_the_function(con):
    for function, names in (
        ("XGBoost", "objective:LossFunction eval_set:ValidationTable OUTMODEL:OutputTable"),
        ("XGBoostPredict", "NumTrees:IterNum iteration_range:IterNum COPYVARS:Accumulate"),
        ("AutoTune", "cv:NumFolds KFOLD:NumFolds scoring:Objective n_iter:MaxEvals param_grid:TuneRanges"),
    ):
        trainer = "Function('XGBoost')" if function == "AutoTune" else ""
        for theirs, ours in pairs(names):
            with pytest.raises(Error, match=rf"Did you mean {ours}\?"):
                con.execute(f"SELECT * FROM {function} (ON t USING {trainer} {theirs}(1))")


@pytest.mark.parametrize(
    ("trainer", "name"),
    [
        ("DecisionTree", "NumTrees"),
        ("XGBoost", "max_delta_step"),
        ("XGBoost", "num_parallel_tree"),
        ("AdaBoost", "eta"),
    ],
)
def test_a_name_without_a_counterpart_gets_the_list(con, trainer, name):
    with pytest.raises(Error, match=r"Choose from: ResponseColumn, .*MaxDepth"):
        con.call(trainer, on="t", **{name: 1})


def test_a_table_argument_takes_one_name(con):
    with pytest.raises(Error, match="OutputTable takes the name of one table"):
        con.execute("SELECT * FROM XGBoost (ON t USING OutputTable('a', 'b'))")


def test_whatever_is_offered_exists_and_has_an_effect():
    estimators = (xgboost.XGBClassifier(), lightgbm.LGBMClassifier(), ensemble.RandomForestClassifier())
    theirs = {name for estimator in estimators for name in estimator.get_params()}
    for function in (*FUNCTIONS, *(wrapping(wrapper, TRAINERS[-1]) for wrapper in WRAPPERS)):
        tables = (*function.inputs, *function.outputs)
        slips = {name[:-1] for item in function.arguments for name in (item.name, *item.aliases)}
        for name in theirs | slips:
            advice = advice_on_argument(name, function.arguments, tables)
            for offered in re.findall(r"(?:mean|from:|,) (\w+)", advice):
                assert not find(offered, (*function.arguments, *tables)).help.startswith("No effect"), (name, advice)
