"""Where DuckDB has a better way than the portable plans."""

from indb_trees.engines.duckdb.plans.binning import DuckDBBinningPlan
from indb_trees.engines.duckdb.plans.growth import DuckDBGrowthPlan
from indb_trees.engines.duckdb.plans.publishing import DuckDBPublishingPlan
from indb_trees.engines.duckdb.plans.reasons import DuckDBReasonsPlan
from indb_trees.engines.duckdb.plans.scoring import DuckDBScoringPlan

PLANS = (DuckDBBinningPlan, DuckDBGrowthPlan, DuckDBScoringPlan, DuckDBReasonsPlan, DuckDBPublishingPlan)
