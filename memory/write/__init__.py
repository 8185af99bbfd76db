"""The write path. Every door and every job changes memory through these verbs.

A verb validates and redacts before its transaction. Inside it, it takes the scope's lock,
authorises, and stores the change with its revision, index rows and event. Wake-ups follow the
commit.
"""
