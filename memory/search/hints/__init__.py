"""Hints: the few results, most often none, that are worth adding to a prompt unasked."""
