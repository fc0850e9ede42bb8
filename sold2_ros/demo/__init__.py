"""A generated room, and a bag of a camera and a range sensor in it."""

ROOM = "room"  # Its name, wherever a bag's is taken.
# The parameters that map it. Its odometry serves even where ROS comes from wheels, which have no tf2_msgs.
ROOM_MAP = {"map_frame": "odom", "map_poses": "odom"}
