"""Runs again the requests that gave up their web threads. `lorecore.long_work` says which do.

A long request goes to a child process, which shares neither threads nor the interpreter's lock
with the others. Its client stays connected and gets the usual reply, so the request is never
stored in a table or a queue, and an erasure is still one transaction.
"""
