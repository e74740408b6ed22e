"""One job's life under Hydra: its turn, its share of the machine, and the files it leaves."""
