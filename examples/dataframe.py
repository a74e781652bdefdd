"""Train a forest on a DataFrame, with bound parameters. Run: python examples/dataframe.py"""

import numpy as np
import pandas as pd

import indb_trees

random = np.random.default_rng(0)
houses = pd.DataFrame({"area": random.uniform(30, 200, 2000), "town": random.choice(["hill", "port", "vale"], 2000)})
houses["price"] = houses["area"] * houses["town"].map({"hill": 4, "port": 3, "vale": 2}) + random.normal(0, 20, 2000)

with indb_trees.connect() as con:
    messages = con.execute(
        """SELECT * FROM DecisionForest (
             ON houses OUT TABLE OutputTable (prices)
             USING ResponseColumn('price') NumTrees(?) MaxDepth(6) Mtry(2) OutOfBag('true'))""",
        [30],
    )
    for (message,) in messages:
        print(message)
    quote = "SELECT * FROM DecisionForestPredict (ON (SELECT ? AS area, ? AS town) ON prices AS Model)"
    print(con.execute(quote, [100, "port"]).df())
