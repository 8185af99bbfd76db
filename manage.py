#!/usr/bin/env python
"""Django's own commands, on the data folder's database unless the environment names another."""

from teamlore.cli.manage import main

if __name__ == "__main__":
    main()
