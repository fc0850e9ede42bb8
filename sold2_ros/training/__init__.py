"""Trains the compact model from unlabelled photos."""
