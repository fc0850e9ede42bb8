"""Pairs the segments of two images. Start at `pipeline.py`."""
