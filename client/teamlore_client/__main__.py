import gc
import io
import sys
import time


def main() -> None:
    # A hook runs before every tool call, so it skips importing Typer and the commands.
    if sys.argv[1:] == ["hook", "claude-code"]:
        started = time.monotonic()
        # The process lives for a moment, so collecting cycles would only slow its imports.
        gc.disable()
        from teamlore_client.hooks.runner import run

        run(started)
    else:
        from teamlore_client.commands import app

        # Escape characters that a terminal or a Windows pipe cannot encode.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        app(prog_name="lore")


if __name__ == "__main__":
    main()
