"""From what a file or a Python object says, to a `GraphSet`."""
