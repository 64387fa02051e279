"""Typed changes, and applying them to data and a model at a cost that does not grow with either."""
