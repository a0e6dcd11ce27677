#!/usr/bin/env python
"""Django's management commands; the same as `cxr admin`."""

import sys

from portal.commands import manage

if __name__ == "__main__":
    manage(sys.argv)
