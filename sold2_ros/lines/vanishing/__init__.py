"""The scene's three orthogonal directions, from the vanishing points of its lines. Start at `manhattan.py`."""
