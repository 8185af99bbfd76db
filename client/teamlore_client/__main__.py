import gc
import io
import sys
import time


def main() -> None:
    # A hook runs around every tool call, so it skips importing Typer and the commands.
    if len(sys.argv) == 3 and sys.argv[1] == "hook":
        started = time.monotonic()
        # The process lives for a moment, so collecting cycles would only slow its imports.
        gc.disable()
        from teamlore_client.hooks import adapters, runner

        if sys.argv[2] in adapters.TOOLS:
            runner.run(sys.argv[2], started)
    from teamlore_client.commands import app

    # Escape characters that a terminal or a Windows pipe cannot encode.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="lore")


if __name__ == "__main__":
    main()
