def model(dbt, session):
    """A Python model's session knows calls too. It may return a DataFrame or a relation."""
    nodes = dbt.ref("loan_model").df()
    return session.call("FeatureImportance", on=nodes).df()
