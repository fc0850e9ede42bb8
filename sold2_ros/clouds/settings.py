"""The settings of coarse matching. Public names follow GeoTransformer, which calls a superpoint a node."""

from dataclasses import dataclass

from sold2_ros.setting import Checked, setting

MAX_SUPERPOINTS = 20_000
MAX_POINTS = 5_000_000


@dataclass(frozen=True)
class Scoring(Checked):
    """How a pair of scans is scored. Lengths are in metres."""

    radius: float = setting(0.05, "Points overlap when closer than this. Raw clouds are thinned to it.", (0.0001, 100))
    point_limit: int = setting(64, "A patch keeps this many of its points, nearest to its superpoint first.", (1, 4096))
    node_voxel: float = setting(0.2, "The spacing of the superpoints, and the voxel that pool uses.", (0.001, 100))
    log_scale: float = setting(24.0, "The circle loss's scale factor.", (1, 256))
    match_count: int = setting(256, "How many top matches PIR is taken over.", (1, 4096))


@dataclass(frozen=True)
class Thresholds(Checked):
    """What earns each level."""

    ok_pir: float = setting(0.2, "OK needs this share of the top matches to be right.", (0, 1))
    chance_auc: float = setting(0.6, "Features with a lower AUC are no better than chance.", (0.5, 1))
    min_positives: int = setting(10, "Scans with fewer positive pairs overlap too little to judge.", (1, 100_000))
    max_dropped: float = setting(0.5, "A cloud that loses a larger share of its rows is at best WARN.", (0, 1))


@dataclass(frozen=True)
class MatchSetup(Checked):
    """What is compared with what, and where the pose comes from."""

    preset: str = setting("indoor", "The scale of the scene, which sets the defaults.", choices=("indoor", "lidar"))
    device: str = setting("cpu", "cpu, cuda, cuda:N or auto. A GPU pays only for thousands of superpoints.")
    descriptor_field: str = setting(
        "", "The descriptor's field, or the stem of its numbered fields. Empty: the only one."
    )
    pool: bool = setting(False, "The features are dense: average them by voxel into superpoints.")
    use_fpfh: bool = setting(False, "Score FPFH even if the clouds have descriptors, as a baseline for those.")
    against: str = setting(
        "auto",
        "Score against the reference topic or an earlier scan. auto takes the reference if it is published.",
        choices=("auto", "reference", "earlier"),
    )
    scan_gap: int = setting(1, "How many scans back the earlier one is.", (1, 100))
    pose: str = setting(
        "auto",
        "auto takes the first of transform, odom and tf that is published. identity: both clouds are in one frame.",
        choices=("auto", "transform", "odom", "tf", "identity", "none"),
    )
    tf_fixed_frame: str = setting("", "The TF frame that stands still. Empty: odom or map, or else the tree's root.")
    transform_tolerance: float = setting(0.02, "Seconds by which a transform's stamp may miss the source's.", (0, 1e10))
    max_odom_gap: float = setting(0.5, "The longest gap, in seconds, that odometry is interpolated across.", (0, 60))
    max_wait: float = setting(0.5, "Seconds that a scan waits for its pose, points and reference.", (0, 10))
    mount_frame: str = setting("", "The clouds' frame, where it is not odometry's child frame.")
    mount_x: float = setting(0.0, "That frame's position in the child frame, in metres.", (-100, 100))
    mount_y: float = setting(0.0, "As mount_x.", (-100, 100))
    mount_z: float = setting(0.0, "As mount_x.", (-100, 100))
    mount_roll: float = setting(0.0, "That frame's rotation, in radians about fixed axes, as in URDF.", (-7, 7))
    mount_pitch: float = setting(0.0, "As mount_roll.", (-7, 7))
    mount_yaw: float = setting(0.0, "As mount_roll.", (-7, 7))

    def scoring(self) -> Scoring:
        """The preset's defaults."""
        if self.preset == "lidar":
            return Scoring(radius=0.2, node_voxel=1.6, log_scale=40.0)
        return Scoring()
