"""MLflow: the store, and a run in it."""
