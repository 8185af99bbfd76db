"""Turns agents' instruction files into rules that stand alone."""
