"""The models that Teamlore runs or calls. Nothing here needs a database."""

from collections.abc import Callable

from memory.inference import hub, prepacking, unigram_tables
from memory.inference.answer_scorer import qa_model
from memory.inference.embedder import (
    Embedder,
    LocalEmbedder,
    default_embedder,
    english_embedder,
    get_embedder,
    message_embedder,
    rule_finder,
)
from memory.inference.encoding import token_encoding
from memory.inference.hub import ModelUnavailable
from memory.inference.reranker import rerank, reranker_model


def models_in_use() -> list[str]:
    """The local models that the settings select, the most important first."""
    embedders = (get_embedder(), message_embedder())
    chosen = [embedder.model for embedder in embedders if isinstance(embedder, LocalEmbedder)]
    base, finder = default_embedder().model, rule_finder().model
    needed = [*chosen, base, finder, hub.tagger(), reranker_model(), hub.judge(), qa_model()]
    return list(dict.fromkeys([*needed, hub.multilingual()]))


def download_models(report: Callable[[str], object] = print) -> list[str]:
    """Download the missing models and the token vocabulary. Returns those that failed.

    `report` receives a line for each step. The hub's client draws progress bars on a terminal.
    """
    needed = [hub.vocabulary_model(), *models_in_use()]
    missing = [model for model in needed if not hub.is_ready(model)]
    failed = []
    for number, model in enumerate(missing, start=1):
        report(f"Fetching model {number} of {len(missing)}: {model}")
        try:
            hub.prepare(model)
        except ModelUnavailable as error:
            report(str(error))
            failed.append(model)
    for model in models_in_use():
        if model not in failed:
            prepacking.prepack(hub.cached_folder(model))
            unigram_tables.prepare(hub.cached_folder(model))
    return failed
