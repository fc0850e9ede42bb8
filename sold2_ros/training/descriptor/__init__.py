"""Trains the line descriptor on unlabelled photos."""
