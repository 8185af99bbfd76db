"""Compare each new memory with its neighbours, in the background. `job` runs it.

`pairs.compare` judges two texts and needs no database.
"""
