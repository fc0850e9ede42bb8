# A starting point for params_file:=. Every parameter is listed in docs/match_diagnostics_node.md.
/**/match_diagnostics:
  ros__parameters:
    preset: indoor
    pose: auto
    # Without TF, a LiDAR 0.4 m above odometry's child frame:
    # mount_frame: lidar
    # mount_z: 0.4
