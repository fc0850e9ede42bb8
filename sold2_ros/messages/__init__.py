"""ROS messages to arrays and back. Duck-typed: rclpy's messages and those of rosbags both fit."""
