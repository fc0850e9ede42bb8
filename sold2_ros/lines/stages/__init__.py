"""The steps from the network's two maps to segments. Segments travel as (N, 4) tensors: x1, y1, x2, y2."""
