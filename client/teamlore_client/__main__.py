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

        app(prog_name="lore")


if __name__ == "__main__":
    main()
