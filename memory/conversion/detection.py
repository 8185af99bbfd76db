"""Tells a file's type from its first bytes, and from its name where those do not say."""

import json
import re
from pathlib import PurePath

from memory.conversion.types import FileType, refusal

SUPPORTED = "Markdown, text, HTML, PDF or Word (.docx)"
HEAD = 4096
_OLE = b"\xd0\xcf\x11\xe0"
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF.{4}WEBP|.{4}ftyp(?:heic|avif)", re.S
)
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^<>]*>\s*)?<(?:!doctype html|html)", re.I)
_CONTROL = re.compile("[\x00-\x06\x0e-\x19]")
_BY_SUFFIX: dict[str, FileType] = {
    **dict.fromkeys((".md", ".markdown", ".mdc", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
}


def file_type(name: str, data: bytes) -> FileType:
    suffix, head = PurePath(name.lower()).suffix, data[:HEAD]
    if not data:
        raise refusal("empty_file", "it is empty.")
    if head.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in head):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return "docx"
    _refuse_other_types(head, data)
    if suffix in (".pdf", ".docx"):
        raise refusal("damaged_file", f"it is damaged, or is not the {suffix} that its name says.")
    # Decoded first, since every other byte of UTF-16 is a zero. A crash may leave zeros at the end.
    opening = head.decode(json.detect_encoding(head), "replace").rstrip("\0")
    if len(_CONTROL.findall(opening)) * 20 > len(opening):
        raise refusal("unsupported_file", f"it is not {SUPPORTED}.")
    return _BY_SUFFIX.get(suffix) or ("html" if _HTML.match(head) else "text")


def _refuse_other_types(head: bytes, data: bytes) -> None:
    if head.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise refusal("encrypted_file", "it is encrypted. Save a copy without a password.")
    if head.startswith(_OLE):
        raise refusal("unsupported_file", "it is an old Office file (.doc). Save it as .docx.")
    if head.startswith(b"{\\rtf"):
        raise refusal("unsupported_file", "it is a Rich Text file (.rtf). Save it as .docx.")
    if _IMAGE.match(head):
        raise refusal("unsupported_file", f"it is an image. Upload {SUPPORTED}.")
    if head.startswith(b"version https://git-lfs."):
        raise refusal("unsupported_file", "it is only a Git LFS pointer. Run `git lfs pull`.")
