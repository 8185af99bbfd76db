"""Two-way sync between a project and a folder of Markdown files.

The files are the only state. Each bullet and memory file has a stamp: hashes of the values that it
was written with. Comparing each side with the stamp shows which side was edited.
"""
