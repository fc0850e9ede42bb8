"""Every timing in the docs. Each is taken beside its peer, in the same run."""

import sold2_ros  # noqa: F401 (before torch, so that its threads wait as they do in the programs)
