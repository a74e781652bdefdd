"""Where PostgreSQL has a better way than the portable plans."""

from indb_trees.engines.postgresql.plans.binning import PostgreSQLBinningPlan
from indb_trees.engines.postgresql.plans.growth import PostgreSQLGrowthPlan
from indb_trees.engines.postgresql.plans.scoring import PostgreSQLScoringPlan

PLANS = (PostgreSQLBinningPlan, PostgreSQLGrowthPlan, PostgreSQLScoringPlan)
