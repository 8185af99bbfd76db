"""Fetching, converting and running the local models."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from memory.inference import ModelUnavailable, default_embedder, download_models, hub, rerank
from memory.inference.embedder import LocalEmbedder
from tests.cast import settle
from tests.search.helpers import TEAM_NOTES, found, remember_all


def hub_file(model, name):
    return Path(hf_hub_download(model, name, revision=hub.PINNED_REVISIONS[model]))


@pytest.fixture
def folder(tmp_path, settings):
    """A copy of MiniLM as it is published, and an empty cache."""
    settings.TEAMLORE_MODEL_CACHE = str(tmp_path / "cache")
    made = tmp_path / "my-model"
    made.mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (made / name).symlink_to(hub_file(hub.MINILM, name))
    return made


def test_the_converted_reranker_agrees_with_its_model_card(models, settings):
    settings.TEAMLORE_RERANKER = hub.RERANKER
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
        "kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = rerank("How many people live in Berlin?", texts, wait=True)
    assert scores.tolist() == pytest.approx([8.61, -4.32], abs=0.3)


def test_a_vector_does_not_depend_on_the_texts_beside_it(models):
    embedder = default_embedder()
    together = embedder.embed([*TEAM_NOTES, "word " * 5000, "", "half \ud83d [SEP]"])
    assert np.array_equal(together[1], embedder.embed([TEAM_NOTES[1]])[0])
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_missing_model_fails_at_once_and_is_fetched_behind_the_caller(folder):
    embedder = LocalEmbedder(str(folder))
    with pytest.raises(ModelUnavailable, match="not downloaded yet"):
        embedder.embed_query("hello")
    # This races the background fetch for the same cache.
    hub.prepare(str(folder))
    for thread in threading.enumerate():
        if thread.name == "model-download":
            thread.join()
    assert embedder.embed_query("hello").shape == (384,)
    assert len([path for path in (folder.parent / "cache").iterdir() if path.is_dir()]) == 1


def test_a_folder_may_hold_a_ready_graph(models, tmp_path, settings):
    expected = default_embedder().embed_query("hello")
    shutil.copytree(hub.cached_folder(hub.MINILM), tmp_path / "ready")
    settings.TEAMLORE_MODEL_CACHE = str(tmp_path / "cache")
    embedder = LocalEmbedder(str(tmp_path / "ready"), wait=True)
    assert np.array_equal(embedder.embed_query("hello"), expected)


def test_a_damaged_model_is_reported_and_leaves_nothing_in_the_cache(folder):
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelUnavailable, match="my-model is unavailable"):
        hub.prepare(str(folder))
    assert not any(path.is_dir() for path in (folder.parent / "cache").iterdir())


def test_a_download_that_fails_is_reported_and_the_rest_go_on(models, no_embedder, settings):
    said = []
    assert download_models(said.append) == [settings.TEAMLORE_EMBEDDER]
    assert "no such folder" in said[-1]


def test_the_multilingual_embedder_finds_across_languages(cast, settings):
    remember_all(cast.ada, TEAM_NOTES)
    settle()
    settings.TEAMLORE_EMBEDDER = "multilingual"
    assert download_models() == []
    assert cast.ada.get("/status")["pending_by_kind"]["embed"] == len(TEAM_NOTES)
    settle()
    assert found(cast.ada, "谁对花生过敏？")[0] == "Ann is allergic to peanuts"
    assert found(cast.ada, "Wann schließt das Büro?")[0] == "The office closes at six on Fridays"
