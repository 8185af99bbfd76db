"""Limits on input, the same for every interface. docs/api.md states them."""

from collections.abc import Sequence

from lorecore.errors import TooLarge

BODY_BYTES = 32 * 1024 * 1024
MCP_BODY_BYTES = 4 * 1024 * 1024
# A form may hold a long memory twice over, and a browser sends a character as up to 12 bytes.
FORM_BYTES = 12 * 1024 * 1024
FORM_FIELDS = 2_000
HEADER_BYTES = 128 * 1024
SOCKET_MESSAGE_BYTES = 65_536  # Clients only listen.
JSON_DEPTH = 64
# Arrays, objects and their members. Parsed, each costs far more memory than its bytes.
JSON_VALUES = 1_000_000
EXPORT_BYTES = 4 * 1024**3
# The longest document, with every character escaped.
EXPORT_LINE = 128 * 1024 * 1024
BATCH = 1_000
MEMORIES_PER_FILE = 5_000
MESSAGES_PER_CALL = 5_000
PAGE = 200

NAME = 200
CONVERSATION_KEY = 300
TITLE = 500
TEXT = 100_000
TASK_NOTE = 10_000
CLAIM_SECONDS = 86_400
LIST_ITEMS = 200
PATHS = 100
PATH = 300
# The files that one action or task touches.
FILES = 500
FILE_PATH = 4_096
METADATA = 256_000
MESSAGE = 2_000_000
DOCUMENT = 10_000_000
DOCUMENT_KEY = 1_000
URL = 2_000

# An uploaded file, and what converting it may take.
FILE_BYTES = 32 * 1024 * 1024
UNPACKED_BYTES = 100 * 1024 * 1024
PDF_PAGES = 10_000
CONVERSION_SECONDS = 40
CONVERSION_BYTES = 1024 * 1024 * 1024


def check_size(field: str, size: int, limit: int, unit: str = "characters") -> None:
    if size > limit:
        raise TooLarge(f"{field}: {size:,} {unit} is over the limit of {limit:,}.")


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest cap under which the sizes fit the room. Small ones stay whole."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return max(sizes, default=0)
