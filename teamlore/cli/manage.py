"""What `manage.py` runs: Django's commands, with the embedded database up while they need it."""

import sys
from contextlib import ExitStack

from django.core.management import execute_from_command_line

from teamlore.embedded import environment, postgres, services
from teamlore.embedded.errors import OperatorError

WITHOUT_DATABASE = {"check", "diffsettings", "help", "spectacular", "startapp", "version"}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        with ExitStack() as stack:
            folder = environment.load()
            wanted = command not in WITHOUT_DATABASE and not command.startswith("-")
            if wanted and services.embeds_postgres(folder) and not postgres.is_listening(folder):
                stack.enter_context(services.available(folder))
            execute_from_command_line(sys.argv)
    except OperatorError as error:
        sys.exit(str(error))
