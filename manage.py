#!/usr/bin/env python
"""Django's management commands; the same as `cxr admin`."""

import sys

from cxrcore.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "admin")
    main()
