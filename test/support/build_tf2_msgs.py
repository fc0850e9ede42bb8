"""Builds tf2_msgs/TFMessage into this environment, for the tests. It needs CMake and a C++ compiler.

Every install of ROS 2 from apt has tf2_msgs, but the wheels do not. They do have the message generators.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

FILES = {
    "msg/TFMessage.msg": "geometry_msgs/TransformStamped[] transforms\n",
    "package.xml": """<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>TFMessage alone.</description>
  <maintainer email="maintainers@sold2-ros.example">The sold2_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
""",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(tf2_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)

# The wheels name the Python and NumPy folders of the machine that built them.
get_directory_property(targets IMPORTED_TARGETS)
list(FILTER targets INCLUDE REGEX "_msgs__rosidl_generator_py$|_interfaces__rosidl_generator_py$")
set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

rosidl_generate_interfaces(tf2_msgs msg/TFMessage.msg DEPENDENCIES geometry_msgs)
ament_package()
""",
}


def build(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    environment = os.environ | {"AMENT_PREFIX_PATH": sys.prefix, "CMAKE_PREFIX_PATH": sys.prefix}
    options = [f"-DCMAKE_INSTALL_PREFIX={sys.prefix}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    configure = ["cmake", "-S", folder, "-B", folder / "build", "-Wno-dev", *options]
    install = ["cmake", "--build", folder / "build", "--target", "install", "--parallel", str(os.cpu_count())]
    for command in (configure, install):
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        build(Path(scratch))
