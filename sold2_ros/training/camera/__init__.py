"""Makes training crops look as real cameras would see them. Start at `degradation.py`."""
