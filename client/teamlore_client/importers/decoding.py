"""Bytes to text, for files as people really save them."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import IO

from teamlore_client.importers.records import FileReport, Unreadable

CHUNK = 1 << 20
_BAD_BYTES = re.compile("[\udc80-\udcff]+")
_WELL_ENCODED = re.compile("[^\x00-\x7f\udc80-\udcff]")
# Zeros from a crash, marks from joined files, and the end-of-file sign of DOS.
_LITTER = "\x00\ufeff\x1a"
# The letters and signs that Western text holds. Any other bad byte is a stray one.
_WINDOWS_1252 = {0x80, 0x85, *range(0x91, 0x98), 0x9C, *range(0xA0, 0xFE)}
# `surrogateescape` fails on a bad byte below 128, which UTF-16 and GBK can have.
_MARK_AS_STRAY = "teamlore-stray"
codecs.register_error(_MARK_AS_STRAY, lambda error: ("\udcff", error.end))


def decode(file: IO[bytes], report: FileReport, encoding: str | None = None) -> Iterator[str]:
    """A file's text in pieces, with every line end as a line feed."""
    data = file.read(CHUNK)
    guessed = encoding is None
    encoding = encoding or json.detect_encoding(data).replace("utf-8-sig", "utf-8")
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    errors = "surrogateescape" if is_utf8 else _MARK_AS_STRAY
    characters = codecs.getincrementaldecoder(encoding)(errors)
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    may_be_legacy = guessed and is_utf8 and not data.startswith(codecs.BOM_UTF8)
    line = 1
    while True:
        text = decoder.decode(data, final=not data)
        if not text.isascii():
            if may_be_legacy:
                _refuse_other_scripts(text)
                may_be_legacy = not _WELL_ENCODED.search(text)
            # What the last read leaves over is half a character, cut off with its line.
            text = _mend(text, report, line, encoding, legacy=may_be_legacy and bool(data))
        for litter in _LITTER:
            text = text.replace(litter, "")
        line += text.count("\n")
        if text:
            yield text
        if not data:
            return
        data = file.read(CHUNK)


def _refuse_other_scripts(text: str) -> None:
    """Whole words of bad bytes are Cyrillic, Chinese or the like in an old encoding."""
    runs = _BAD_BYTES.findall(text)
    bad = sum(map(len, runs))
    if bad >= 8 and bad >= 1.8 * len(runs) and bad > 2 * len(_WELL_ENCODED.findall(text)):
        raise Unreadable(
            "this is not UTF-8 or UTF-16 text; if it is text, name its encoding, "
            "as in --encoding gbk or --encoding cp1251"
        )


def _mend(text: str, report: FileReport, line: int, encoding: str, *, legacy: bool) -> str:
    first = _BAD_BYTES.search(text)
    if not first:
        return text
    line += text.count("\n", 0, first.start())

    def mend_run(run: re.Match[str]) -> str:
        raw = run[0].encode("utf-8", "surrogateescape")
        if legacy and _WINDOWS_1252.issuperset(raw):
            report.notice(line, "not UTF-8, so read as Windows-1252; --encoding names another")
            return raw.decode("cp1252")
        report.notice(line, f"bytes that are not {encoding.upper()} were dropped")
        return ""

    return _BAD_BYTES.sub(mend_run, text)
