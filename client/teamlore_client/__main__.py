import io
import sys
import time


def main() -> None:
    # A hook runs before every tool call, so it goes round the command-line framework's imports.
    if sys.argv[1:] == ["hook", "claude-code"]:
        started = time.monotonic()
        from teamlore_client.hooks.runner import run

        run(started)
    else:
        from teamlore_client.commands import app

        # Stored text is in any script, and a terminal or a Windows pipe may not be in UTF-8.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        app(prog_name="lore")


if __name__ == "__main__":
    main()
