#!/usr/bin/env python
"""Django's own commands, on the data folder's database unless the environment names another."""

import os
import sys

from django.core.management import execute_from_command_line

from teamlore.embedded import environment

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
    environment.load()
    execute_from_command_line(sys.argv)
