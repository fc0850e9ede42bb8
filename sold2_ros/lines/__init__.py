"""From an image to line segments."""
