"""The text encoding of a user's file."""

import charset_normalizer

# Nearly all of a table is ASCII, which is too little evidence to choose among more code pages than these.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def encoding_of(content: bytes) -> str:
    """The first of the usual encodings in which `content` is valid."""
    valid = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=100)
    return min((match.encoding for match in valid), key=_ENCODINGS.index, default="utf_8")
