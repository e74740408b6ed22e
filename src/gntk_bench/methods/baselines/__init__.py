"""The methods that the GNTK is compared with. Each is one file, and one config."""
