"""A module for each family, whose recipes register themselves."""
