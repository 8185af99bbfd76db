"""Answers to questions, put together from the records that the asker sees."""
