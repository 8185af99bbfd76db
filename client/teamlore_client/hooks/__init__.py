"""Claude Code's hooks.

One runs before every tool call, so these modules import little: no httpx, typer or dataclasses.
`bench/hook` measures the result, and a test lists what must stay out.
"""
