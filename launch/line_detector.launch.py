"""The line detector on a camera's topics or on a bag, with RViz if asked."""

from pathlib import Path, PurePosixPath

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "image": ("", "The image topic. Default: image. With bag:=, the bag's image topic, if it has several."),
    "camera_info": ("", "The calibration topic. Default: camera_info beside the image topic."),
    "namespace": ("", "The namespace of the nodes."),
    "model": ("", "compact, wireframe or the path of a weights file. Default: the parameter file's, or compact."),
    "device": ("", "auto, cpu, cuda or cuda:N. Default: the parameter file's, or auto."),
    "preset": ("", "auto, ridge or paper. Default: the parameter file's, or auto."),
    "params_file": ("", "A YAML file of parameters."),
    "use_sim_time": ("", "Follow /clock, which bag:= then publishes. Default: the parameter file's, or false."),
    "bag": ("", "A bag, or a folder of photos, to replay into the detector. 'room' is a generated scene."),
    "loop": ("false", "Replay the bag again and again."),
    "rviz": ("false", "Open RViz with a ready layout."),
    "fixed_frame": ("camera_optical_frame", "RViz's fixed frame: the images' frame_id, or one that TF links to it."),
}


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in ARGUMENTS.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Action]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}

    def is_on(name: str) -> bool:
        return bool(given[name]) and evaluate_condition_expression(context, [LaunchConfiguration(name)])

    def text(name: str) -> ParameterValue:
        return ParameterValue(LaunchConfiguration(name), value_type=str)  # Or a bag called 2024 would be a number.

    image = given["image"] or "image"
    topics = {"image": image, "camera_info": given["camera_info"] or str(PurePosixPath(image).with_name("camera_info"))}
    shared = {"namespace": given["namespace"] or None, "output": "screen"}
    clock = {"use_sim_time": is_on("use_sim_time")} if given["use_sim_time"] else {}
    files = [Path(given["params_file"]).expanduser().resolve(strict=True)] if given["params_file"] else []
    chosen = {name: text(name) for name in ("model", "device", "preset") if given[name]}
    ours = {"package": "sold2_ros", "remappings": list(topics.items()), "on_exit": _stop_on_failure, **shared}

    nodes: list[Action] = [Node(executable="line_detector_node", parameters=[*files, chosen | clock], **ours)]
    if given["bag"]:
        playback = {"bag": text("bag"), "topic": text("image"), "loop": is_on("loop"), "clock": is_on("use_sim_time")}
        nodes.append(Node(executable="bag_player", parameters=[playback], **ours))
    if is_on("rviz"):
        layout = Path(get_package_share_directory("sold2_ros"), "config", "line_detector.rviz")
        shown = topics | {name: name for name in ("line_detector/markers", "line_detector/overlay")}
        remappings = [(f"/{name}", topic) for name, topic in shown.items()]
        arguments = ["-d", str(layout), "-f", given["fixed_frame"]]
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=arguments,
                remappings=remappings,
                parameters=[clock],
                **shared,
            )
        )
    return nodes


def _stop_on_failure(event: ProcessExited, _: LaunchContext) -> list[Action]:
    return [Shutdown(reason=f"{event.process_name} failed")] if event.returncode else []
