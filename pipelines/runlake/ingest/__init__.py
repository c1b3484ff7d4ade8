"""Spreads logs over workers, labels their runs and commits them."""
