"""Tells a running agent when what it was handed has changed, or a new rule applies.

`changes` compares what the agent knows with what is true now, `wording` writes each difference as
a line, `inbox` sees that each is delivered once, and `service` adds them to the reads.
"""
