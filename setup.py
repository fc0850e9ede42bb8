from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "sold2_ros"
manifest = ElementTree.parse("package.xml")

setup(
    name=NAME,
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed"],
        f"{NAME}.kernels": ["ptx/*.ptx"],
        f"{NAME}.lines.description": ["*.safetensors"],
        f"{NAME}.lines.networks": ["*.safetensors"],
        f"{NAME}.nodes": ["*.xml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    python_requires=">=3.10",  # A node runs in its ROS distribution's Python, and Humble's is 3.10.
    install_requires=[
        "apsw",
        "av>=14.2",
        "coverage>=7.6.1",  # Numba fails to import beside an older one, such as apt's.
        "huggingface_hub>=0.19",
        "matplotlib>=3.6",
        "mcap>=1.2.2",
        "numba>=0.59",
        "numpy>=1.24",
        "onnx>=1.14",
        "onnxruntime>=1.17,<1.29",  # Later ones send telemetry, unless the whole process opts out.
        "onnxscript>=0.2",
        "opencv-python-headless>=4.5.5.64,<5",  # Beside version 5, ROS 2's cv_bridge misreads images.
        "pillow>=10.1",
        "rosbags>=0.11.6",
        "ruamel.yaml",
        "safetensors>=0.3.1",
        "scipy>=1.8",
        "torch>=2.5.0a0",  # JetPack 6.1 and 6.2 come with a prerelease of 2.5.
        "tqdm>=4.57",
        "zstandard>=0.22",
    ],
    extras_require={
        "clouds": [
            "open3d-cpu>=0.20; platform_machine == 'x86_64'",
            "open3d>=0.20; platform_machine != 'x86_64'",
            "python-neo-lzf",
        ],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"sold2 = {NAME}.cli:main",
            f"line_detector_node = {NAME}.nodes.process:line_detector_node",
            f"match_diagnostics_node = {NAME}.nodes.process:match_diagnostics_node",
            f"bag_player = {NAME}.nodes.process:bag_player",
        ]
    },
    zip_safe=False,
)
