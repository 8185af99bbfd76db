"""Loads the models in a process that is about to fork, so that its children share them."""

from contextlib import suppress

from memory.inference import ModelUnavailable, hub, judge, models_in_use, runner, token_encoding
from memory.text import languages


def preload() -> None:
    """It downloads nothing. What is missing is left for each process to load when it can."""
    for model in filter(hub.is_ready, models_in_use()):
        # A first run allocates memory too.
        with suppress(ModelUnavailable):
            if model == hub.judge():
                judge.classify("check", [("Start.", "Start.")])
            else:
                runner.load(model).run(["Start."])
    if hub.is_ready(hub.vocabulary_model()):
        token_encoding()
    languages.latin_languages("Start")
