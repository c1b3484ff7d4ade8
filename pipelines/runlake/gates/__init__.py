"""Thresholds, statistics and verdicts."""
