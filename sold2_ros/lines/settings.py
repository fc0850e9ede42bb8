"""The line detector's settings."""

from dataclasses import dataclass, replace
from typing import Any

from sold2_ros.setting import Checked, setting


@dataclass(frozen=True)
class Setup(Checked):
    """What a detector is built from."""

    model: str = setting("compact", "compact, wireframe or the path of a weights file.")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N. auto takes a GPU if one works.")
    preset: str = setting(
        "auto",
        "The settings to start from. auto takes those that suit the model. fine finds more, in over twice the time.",
        choices=("auto", "ridge", "fine", "paper"),
    )

    def settings(self) -> "Settings | None":
        """The preset's settings. For auto it is None, which leaves the choice to the detector."""
        if self.preset == "ridge":
            return Settings()
        if self.preset == "fine":
            return Settings.fine()
        if self.preset == "paper":
            return Settings.paper()
        return None


@dataclass(frozen=True)
class Settings(Checked):
    """How segments are drawn from the network's maps. Lengths are in pixels at the working size."""

    max_side: int = setting(960, "Working size: an image with a longer side is scaled down to it.", (64, 4096))
    candidates: str = setting(
        "ridge", "Follow the heatmap's ridges, or try every pair of junctions.", choices=("ridge", "pairs")
    )
    seed_threshold: float = setting(0.28, "Ridge: the heatmap value at which a line may start.", (0.01, 1))
    ridge_threshold: float = setting(0.28, "Ridge: the heatmap value under which a line ends.", (0.01, 1))
    anchor_radius: int = setting(
        7, "Ridge: how far an end first looks for a junction. From there it looks 1.5 times as far.", (0, 16)
    )
    junction_threshold: float = setting(1 / 65, "Pairs: the least probability of a junction.", (0.001, 1))
    junction_radius: int = setting(8, "Pairs: a junction removes weaker ones this near on both axes.", (1, 32))
    max_junctions: int = setting(300, "Pairs: how many of the best junctions are paired.", (1, 3000))
    refine_heatmap: bool = setting(True, "Raise faint parts of the heatmap, block by block, before verifying.")
    max_gain: float = setting(1.6, "The most that refinement multiplies a block by.", (1, 1000))
    suppress_candidates: bool = setting(
        True, "Drop a candidate that a better one covers (ridge) or that passes a third junction (pairs)."
    )
    suppression_distance: float = setting(1.5, "How near that candidate or junction must lie.", (0, 16))
    line_threshold: float = setting(0.3, "Verification: the value that the mean and each inlier must exceed.", (0, 1))
    inlier_ratio: float = setting(
        0.7, "Verification: the least share of a candidate's samples that are inliers.", (0, 1)
    )
    refine_endpoints: bool = setting(True, "Move the ends onto a line fitted to the heatmap.")
    min_length: float = setting(5.0, "Shorter candidates are left out.", (0, 4096))
    enlargement: float = setting(1.0, "Multiplies the working size, to find finer lines and place them better.", (1, 2))
    max_segments: int = setting(
        0, "Keep only this many, by length times score. They stay in order of score. 0 keeps all.", (0, 1_000_000)
    )

    @classmethod
    def fine(cls, **changes: Any) -> "Settings":
        """For GPUs and offline work: the same weights on an enlarged image, with any `changes`."""
        return replace(cls(enlargement=1.5, min_length=7.5), **changes)

    @classmethod
    def paper(cls, **changes: Any) -> "Settings":
        """The released SOLD² constants, with any `changes`."""
        published = cls(
            candidates="pairs",
            max_gain=1000.0,  # No cap: a block is only ever divided by values over 0.001.
            suppression_distance=3.0,
            line_threshold=0.5,
            inlier_ratio=0.99,
            min_length=0.0,
        )
        return replace(published, **changes)
