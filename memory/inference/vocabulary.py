"""OpenAI's `cl100k_base` vocabulary (MIT), which context budgets are counted in.

tiktoken would download it from a host of its own. IBM's Granite 4 (Apache-2.0) has the same
tokens, so the file is rebuilt from the model hub and checked against tiktoken's expected hash.
"""

import hashlib
import json
from base64 import b64decode, b64encode
from pathlib import Path

FILE = "cl100k_base.tiktoken"
SIZE = 100_256
# Both are from `tiktoken_ext.openai_public`.
SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


def convert(vocab_json: Path, folder: Path) -> None:
    """Write tiktoken's file into `folder`. Raises ValueError for any other vocabulary."""
    # Byte-level BPE spells each unprintable byte as a character from U+0100 upwards.
    unprintable = [byte for byte in range(256) if byte == ord(" ") or not chr(byte).isprintable()]
    to_byte = dict(enumerate(unprintable, start=256))
    ranks = json.loads(vocab_json.read_bytes())
    content = b"".join(
        b"%s %d\n" % (b64encode(token.translate(to_byte).encode("latin-1", "replace")), rank)
        for rank, token in enumerate(sorted(ranks, key=ranks.get)[:SIZE])
    )
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError("its vocab.json is not the cl100k_base vocabulary")
    (folder / FILE).write_bytes(content)


def read(folder: Path) -> dict[bytes, int]:
    """Each token's rank. Raises ValueError if the file is damaged."""
    content = (folder / FILE).read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError(f"{folder / FILE} is damaged")
    return {b64decode(token): int(rank) for token, rank in map(bytes.split, content.splitlines())}
