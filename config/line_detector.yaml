# A starting point for params_file:=. Every parameter is listed in docs/line_detector_node.md.
# Name only what you change: anything set here overrides the preset.
/**/line_detector:
  ros__parameters:
    model: compact
    device: auto
    preset: auto
    # min_length: 20.0
    # max_segments: 200
    # mask: /path/to/mask.png
    # colour_by: id
    # marker_distance: 2.0
