import os
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest

from memory import inference
from memory.inference import hub, integrity, prepacking, runner
from teamlore.operations import model_health
from tests.server import eventually

TEXT = "The lighthouse keeper signed for the crate."


@pytest.fixture
def folder(tmp_path):
    unpacked = shutil.ignore_patterns("packed-*")
    return Path(shutil.copytree(hub.prepare(hub.MINILM), tmp_path / "model", ignore=unpacked))


def test_a_model_that_cannot_be_packed_still_runs_and_packing_changes_no_result(folder):
    in_the_way = folder / f"packed-{prepacking._machine()}.new"
    in_the_way.touch()
    [plain] = runner.Transformer(folder).run([TEXT])
    assert prepacking.prepack(folder) == folder

    in_the_way.unlink()
    [packed] = runner.Transformer(folder).run([TEXT])

    assert prepacking.prepack(folder) != folder
    assert np.array_equal(plain, packed)


@pytest.mark.skipif(not psutil.LINUX, reason="reads the process's mappings")
def test_weights_are_mapped_from_a_file_that_processes_can_share(folder):
    model = runner.Transformer(folder)
    model.run([TEXT])
    mapped = {Path(mapping.path) for mapping in psutil.Process().memory_maps()}
    assert prepacking.prepack(folder) / "model.weights" in mapped


@pytest.fixture
def own_cache(tmp_path, settings):
    """A cache with a packed MiniLM that no other test uses, and what that makes of TEXT."""
    [expected] = runner.load(hub.MINILM, wait=True).run([TEXT])
    shared = hub.cached_folder(hub.MINILM)
    settings.TEAMLORE_MODEL_CACHE = str(tmp_path)
    folder = hub.cached_folder(hub.MINILM)
    shutil.copytree(shared, folder, ignore=shutil.ignore_patterns("packed-*"))
    integrity.write_checksums(folder)
    return folder, prepacking.prepack(folder), expected


def truncate(file):
    os.truncate(file, file.stat().st_size // 2)


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_truncated_packed_model_is_packed_again(own_cache, has_checksums):
    _, packed, expected = own_cache
    size = (packed / "model.weights").stat().st_size
    if not has_checksums:
        (packed / integrity.CHECKSUMS_FILE).unlink()
    truncate(packed / "model.weights")
    assert np.array_equal(runner.load(hub.MINILM).run([TEXT])[0], expected)
    assert (packed / "model.weights").stat().st_size == size


def test_a_damaged_model_is_made_again_from_the_download_while_requests_go_on(own_cache):
    folder, _, expected = own_cache
    (folder / integrity.CHECKSUMS_FILE).unlink()
    truncate(folder / "tokenizer.json")
    hub._next_attempt.clear()
    with pytest.raises(hub.ModelUnavailable):
        runner.load(hub.MINILM)
    eventually(lambda: integrity.has_checksums(folder))
    assert np.array_equal(runner.load(hub.MINILM).run([TEXT])[0], expected)


def test_doctor_finds_and_mends_weights_that_are_wrong_but_load(own_cache, monkeypatch):
    _, packed, expected = own_cache
    with (packed / "model.weights").open("r+b") as weights:
        weights.write(bytes(20_000_000))
    monkeypatch.setattr(inference, "models_in_use", lambda: [hub.MINILM])
    result = next(model_health.run_checks())
    assert (result.status, "was damaged" in result.detail) == ("FAIL", True)
    assert np.array_equal(runner.load(hub.MINILM).run([TEXT])[0], expected)
