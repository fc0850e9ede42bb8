"""Tells when the settings do not suit the spacing of a cloud's points."""

from typing import NamedTuple

# Limits on the spacing over its setting. That is about 1 for a cloud that was thinned to the setting.
MAX_RATIO = 2
MIN_RATIO = 1 / 3
WRONG_UNIT_RATIO = 20


class WrongScale(NamedTuple):
    """A scan's spacing, and the setting that should be near it."""

    scan_name: str
    spacing: float
    setting_name: str
    setting: float

    @property
    def is_wrong_unit(self) -> bool:
        return self.spacing > WRONG_UNIT_RATIO * self.setting

    def __str__(self) -> str:
        if self.is_wrong_unit:
            advice = "Clouds must be in metres: convert these if they are in millimetres"
        elif self.spacing > self.setting:
            advice = "Raise radius and node_voxel. The preset lidar has 0.2 m and 1.6 m"
        elif self.setting_name == "node_voxel":
            advice = "Lower node_voxel, as the preset indoor does for rooms, or set pool if the features are dense"
        else:
            advice = "Lower radius and node_voxel, as the preset indoor does for rooms"
        return (
            f"the scale does not suit the settings, as the {self.scan_name}'s points have a spacing of "
            f"{self.spacing:.3g} m and {self.setting_name} is {self.setting:g} m. {advice}"
        )


def wrong_scale(scan_name: str, spacing: float, setting_name: str, setting: float) -> WrongScale | None:
    """None if the two suit each other, or the spacing is unknown."""
    if spacing == 0 or MIN_RATIO <= spacing / setting <= MAX_RATIO:
        return None
    return WrongScale(scan_name, spacing, setting_name, setting)
