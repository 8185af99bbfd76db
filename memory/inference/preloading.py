"""Loads the models in a process that is about to fork, so that its children share them."""

from contextlib import suppress

from memory.inference import ModelUnavailable, hub, models_in_use, runner, token_encoding


def preload() -> None:
    """It downloads nothing. What is missing is left for each process to load when it can."""
    for model in filter(hub.is_ready, models_in_use()):
        with suppress(ModelUnavailable):
            runner.load(model)
    if hub.is_ready(hub.vocabulary_model()):
        token_encoding()
