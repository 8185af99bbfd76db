"""Coding agents' hooks: one core, and an adapter for each tool.

One runs around every tool call, so these modules import little: no httpx, dataclasses or typing.
`bench/hook` measures the result, and a test lists what must stay out.
"""
