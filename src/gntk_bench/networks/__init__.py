"""Finite networks, in plain torch."""
