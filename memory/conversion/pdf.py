"""The text of a PDF, with a form feed between its pages."""

from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from lorecore import limits
from memory.conversion.types import Converted, refusal
from memory.text.sections import PAGE_BREAK

# A scanned page may carry a stamp or a page number as real text.
LONGEST_STAMP = 40
# The share of a page that a scan covers at least.
SCAN_SHARE = 0.5
MOST_PAGES_NAMED = 10
# PDFium joins a word that a line end split, and leaves one of these marks in it.
_UNWANTED = str.maketrans("", "", f"\x02\ufffe\r{PAGE_BREAK}")


def read_pdf(data: bytes) -> Converted:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            advice = "it is encrypted. Save a copy without a password."
            raise refusal("encrypted_file", advice) from None
        raise
    limits.check_size("file", len(document), limits.PDF_PAGES, "pages")
    pages, scanned, length = [], [], 0
    for number, page in enumerate(document, start=1):
        with closing(page):
            pages.append(page.get_textpage().get_text_bounded().translate(_UNWANTED).strip())
            if len(pages[-1]) <= LONGEST_STAMP and _is_scan(page):
                scanned.append(number)
        length += len(pages[-1])
        limits.check_size("file", length, limits.DOCUMENT)
    if scanned and all(len(text) <= LONGEST_STAMP for text in pages):
        raise refusal(
            "scanned_file",
            "it is scanned, so it has no text to read. Run it through OCR, such as OCRmyPDF.",
        )
    text = f"\n{PAGE_BREAK}".join(pages)
    return Converted(text, "pdf", [_scanned_warning(scanned)] if scanned else [])


def _is_scan(page: pdfium.PdfPage) -> bool:
    width, height = page.get_size()
    images = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return covered >= SCAN_SHARE * width * height


def _scanned_warning(numbers: list[int]) -> str:
    named = ", ".join(map(str, numbers[:MOST_PAGES_NAMED]))
    if len(numbers) > MOST_PAGES_NAMED:
        named += f" and {len(numbers) - MOST_PAGES_NAMED:,} more"
    return f"These pages are scanned or are pictures, and were not read: {named}."
