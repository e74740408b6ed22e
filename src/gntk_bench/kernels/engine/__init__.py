"""The steps from graphs to tiles, which every back end shares."""
