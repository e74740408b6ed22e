"""Readers, generated data and the catalogue of published sets."""
