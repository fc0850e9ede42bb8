"""A wireframe map, fused from the 3D segments of many frames. Start at `line_map.py`."""
