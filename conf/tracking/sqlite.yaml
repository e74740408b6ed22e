uri: null  # null: $MLFLOW_TRACKING_URI, or else mlflow.db in the current folder
experiment: gntk-bench
