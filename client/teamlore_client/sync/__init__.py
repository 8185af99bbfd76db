"""A project as a folder of Markdown files, kept in step both ways.

There is no state beside the files. Each bullet and each memory's file carries a stamp of the values
that it was written with, which tells an edit here from an edit on the server.
"""
