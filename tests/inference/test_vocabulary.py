import json
from pathlib import Path

import pytest

from memory.inference import encoding, hub, token_encoding, vocabulary


def test_the_ids_are_those_of_cl100k_base():
    hub.prepare(hub.vocabulary_model())
    assert token_encoding().encode_ordinary("tiktoken is great!") == [83, 1609, 5963, 374, 2294, 0]


def test_another_vocabulary_is_refused(tmp_path, settings):
    (tmp_path / "vocab.json").write_text(json.dumps({"a": 0, "数": 1}))
    settings.TEAMLORE_MODEL_CACHE = str(tmp_path / "cache")
    settings.TEAMLORE_VOCABULARY_MODEL = str(tmp_path)
    with pytest.raises(hub.ModelUnavailable, match="not the cl100k_base vocabulary"):
        hub.prepare(hub.vocabulary_model())


def test_a_damaged_file_is_not_used(tmp_path):
    whole = (hub.prepare(hub.vocabulary_model()) / vocabulary.FILE).read_bytes()
    (tmp_path / vocabulary.FILE).write_bytes(whole.replace(b"IQ== 0", b"IQ== 1"))
    with pytest.raises(ValueError, match="damaged"):
        vocabulary.read(tmp_path)


def test_the_stand_in_counts_no_fewer_tokens():
    hub.prepare(hub.vocabulary_model())
    for text in (*Path(hub.__file__).read_text().split("\n\n"), "谁对花生过敏？😀", "Grüße"):
        counts = [
            len(x.encode_ordinary(text)) for x in (encoding._letter_pairs(), token_encoding())
        ]
        assert counts[0] >= counts[1]
