"""Trained models that stand alone, and their files."""
