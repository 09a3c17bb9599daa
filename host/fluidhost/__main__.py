import sys

from fluidhost.cli import main

sys.exit(main())
