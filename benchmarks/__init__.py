"""Every timing in the docs. Each is taken beside its peer, in the same run."""
