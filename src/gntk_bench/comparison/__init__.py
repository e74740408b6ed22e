"""A job, from its settings and data to its result. It knows neither Hydra nor MLflow."""
