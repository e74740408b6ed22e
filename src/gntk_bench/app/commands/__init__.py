"""Each command but a job itself: one module a command."""
