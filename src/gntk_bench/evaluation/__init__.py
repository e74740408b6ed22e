"""Splits, protocols, timing and the result of a run."""
