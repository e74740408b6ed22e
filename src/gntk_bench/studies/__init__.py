"""Experiments that are not a score on a data set."""
