"""A data module, a module and a callback for a user's own Lightning script."""
