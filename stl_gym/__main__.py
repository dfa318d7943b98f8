import sys

from stl_gym.cli import main

sys.exit(main())
