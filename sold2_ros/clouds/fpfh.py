"""FPFH (Rusu et al., ICRA 2009) from Open3D, for clouds that come with no descriptor."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.clouds.extra import import_extra
from sold2_ros.clouds.points import viewpoint
from sold2_ros.geometry.rigid import Points

# The neighbourhoods of Open3D's registration tutorial. Radii are in voxels.
NORMAL_RADIUS, NORMAL_NEIGHBOURS = 2, 30
FEATURE_RADIUS, FEATURE_NEIGHBOURS = 5, 100
MAX_FPFH_POINTS = 500_000


def load_open3d() -> Any:
    """The first call takes about a second. Raises ValueError if Open3D is missing."""
    return import_extra("open3d", "FPFH for a cloud with no descriptor")


def fpfh(points: Points, voxel: float) -> NDArray[np.float32]:
    """(N, 33) descriptors of points that were thinned to `voxel`. A point with no neighbour gets zeros."""
    open3d = load_open3d()
    open3d.utility.set_max_threads(torch.get_num_threads())
    # With the sensor at the origin, the normals can face it, and float32 is precise enough.
    cloud = open3d.t.geometry.PointCloud((points - viewpoint(points)).astype(np.float32))
    cloud.estimate_normals(NORMAL_NEIGHBOURS, NORMAL_RADIUS * voxel)
    cloud.orient_normals_towards_camera_location()
    features = open3d.t.pipelines.registration.compute_fpfh_feature(cloud, FEATURE_NEIGHBOURS, FEATURE_RADIUS * voxel)
    return features.numpy()
