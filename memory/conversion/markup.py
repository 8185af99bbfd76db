"""HTML and Word files, as Markdown."""

import io
import re
import zipfile

import mammoth
from bs4 import BeautifulSoup
from markdownify import ATX, MarkdownConverter

from lorecore import limits
from memory.conversion.detection import SUPPORTED
from memory.conversion.plain import decoded
from memory.conversion.types import Converted, refusal

_NOT_CONTENT = "title, script, style, nav, template, noscript, svg, [hidden], a.headerlink"
_WORD_STYLES = "p[style-name='Title'] => h1:fresh"


def read_html(data: bytes) -> Converted:
    html, warnings = decoded(data, is_html=True)
    return Converted(_markdown(html), "markdown", warnings)


def read_docx(data: bytes) -> Converted:
    _check_archive(data)
    result = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map=_WORD_STYLES,
        # The file must not choose how it is read, or name other files to be read with it.
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=lambda image: [],
    )
    return Converted(_markdown(result.value), "markdown")


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise refusal(
            "unsupported_file",
            f"it is a spreadsheet, a presentation or another archive. Upload {SUPPORTED}.",
        )
    # zipfile never unpacks more than the size that a member declares. Images are not unpacked.
    unpacked = sum(one.file_size for one in members if one.filename.endswith((".xml", ".rels")))
    limits.check_size("file", unpacked, limits.UNPACKED_BYTES, "bytes when unpacked")


def _markdown(html: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for element in page.select(_NOT_CONTENT):
        element.extract()
    # Escapes would break up identifiers, and hide secrets from redaction.
    converter = MarkdownConverter(
        heading_style=ATX,
        strip=["a", "img"],
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    text = re.sub(r"\n{3,}", "\n\n", converter.convert_soup(page)).strip()
    return f"# {title}\n\n{text}" if text and title and not page.h1 else text
