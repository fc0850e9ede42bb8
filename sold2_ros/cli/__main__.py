import sys

from sold2_ros.cli import main

sys.exit(main())
