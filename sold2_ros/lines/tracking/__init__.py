"""Gives segments ids that last from frame to frame."""
