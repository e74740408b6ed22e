"""What MLflow's pages show: each run's labels, the table and charts, and the verdict."""
