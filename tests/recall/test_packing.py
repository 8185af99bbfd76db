import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest

from memory.providers import hub, packing, runner

TEXT = "The lighthouse keeper signed for the crate."


@pytest.fixture
def folder(tmp_path):
    unpacked = shutil.ignore_patterns("packed-*")
    return Path(shutil.copytree(hub.prepare(hub.MINILM), tmp_path / "model", ignore=unpacked))


def test_a_model_that_cannot_be_packed_still_runs_and_packing_changes_no_result(folder):
    in_the_way = folder / f"packed-{packing._machine()}.new"
    in_the_way.touch()
    [plain] = runner.Transformer(folder).run([TEXT])
    assert packing.pack(folder) == folder

    in_the_way.unlink()
    [packed] = runner.Transformer(folder).run([TEXT])

    assert packing.pack(folder) != folder
    assert np.array_equal(plain, packed)


@pytest.mark.skipif(not psutil.LINUX, reason="reads the process's mappings")
def test_weights_are_mapped_from_a_file_that_processes_can_share(folder):
    model = runner.Transformer(folder)
    model.run([TEXT])
    mapped = {Path(mapping.path) for mapping in psutil.Process().memory_maps()}
    assert packing.pack(folder) / "model.weights" in mapped
