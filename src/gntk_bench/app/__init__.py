"""The command line: Hydra in, MLflow out."""
