"""Where Spark has a better way than the portable plans."""

from indb_trees.engines.spark.plans.growth import SparkGrowthPlan
from indb_trees.engines.spark.plans.scoring import SparkScoringPlan

PLANS = (SparkGrowthPlan, SparkScoringPlan)
