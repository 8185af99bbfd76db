"""Files as other programs write them, and a way to upload one."""

import io
import zipfile
from urllib.parse import urlencode

import docx
import pypdf
from pypdf.generic import ContentStream, DictionaryObject, NameObject

# A page that is one picture, as a scanner makes it.
SCAN = b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q"
OLD_WORD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


def pdf(*pages, password=None):
    """Each page is a line of text, or the bytes of its content stream."""
    writer = pypdf.PdfWriter()
    font = _dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for words in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F=font))
        content = ContentStream(None, writer)
        is_text = isinstance(words, str)
        content.set_data(f"BT /F 9 Tf 40 700 Td ({words}) Tj ET".encode() if is_text else words)
        page.replace_contents(content)
        if len(words) > 10_000:
            page.compress_content_streams()
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def word(*paragraphs):
    """Each paragraph is its style and its text."""
    document, file = docx.Document(), io.BytesIO()
    for style, text in paragraphs:
        document.add_paragraph(text, style)
    document.save(file)
    return file.getvalue()


def archive(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr(name, content)
    return file.getvalue()


def upload(caller, name, data, *, status=None, **query):
    path = f"/documents/upload?{urlencode({'scope': 'project:billing', 'name': name, **query})}"
    return caller.post(path, data.encode() if isinstance(data, str) else data, status=status)


def _dictionary(**entries):
    named = {k: NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in named.items()})
