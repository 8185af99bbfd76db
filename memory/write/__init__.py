"""The write path. Every API, page and job changes memory through these functions.

Each validates and redacts its input first. Then, in a transaction, it takes the scope's lock,
authorises, and stores the change with its revision, index rows and event. Workers are woken after
the commit.
"""
