import sys

from oodlearn.cli import main

sys.exit(main())
