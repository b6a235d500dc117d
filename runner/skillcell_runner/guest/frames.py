"""The frames on a cell's stream: a header (kind, id, payload length), then the payload."""

import struct
from enum import IntEnum

HEADER = struct.Struct("!BII")
CHUNK_BYTES = 64 * 1024
MAX_REQUEST_HEAD_BYTES = 16 * 1024
MAX_REQUEST_BODY_BYTES = 4 * 1024 * 1024
MAX_OPEN_REQUESTS = 16
MAX_OUT_FILES = 2000
MAX_PATH_BYTES = 1024


class Kind(IntEnum):
    """Payloads are JSON unless the comment gives their fields, which a zero byte separates."""

    # To the cell.
    SETUP = 1
    PLACE = 2  # path under /cell, content
    START = 3
    REPLY = 4  # status, content type, body; the id is the request's
    READ = 5  # size limit, path
    WRITE = 6  # path, content
    LEAVE = 7  # nothing
    BATCH = 8  # nothing; in place of the first START, and any number of STARTs follow

    # From the cell.
    READY = 32
    FAILED = 33  # why the guest cannot go on
    STDOUT = 34  # bytes
    STDERR = 35  # bytes
    REQUEST = 36  # method, target, token, body
    HANG_UP = 37  # nothing; the id is the request's
    FILE_DONE = 38  # the content read or the path written; the id is that of the READ or WRITE
    FILE_ERROR = 39  # why
    OUT_FILE = 40  # name, content
    OUT_ERROR = 41  # why
    OUT_TOO_LARGE = 42  # nothing
    EXIT = 43
    CLEANED = 44  # in a batch, after EXIT: nothing, or why the cell is not clean
