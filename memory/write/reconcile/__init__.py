"""Compares each new memory with its neighbours, in the background. `task` runs it.

`pairs.compare` judges two texts and needs no database.
"""
