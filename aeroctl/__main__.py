import sys

from aeroctl.cli import main

sys.exit(main())
