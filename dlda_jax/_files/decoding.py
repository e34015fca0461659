"""Bytes to text, and a word on what a file is if it is not text."""

import logging
import re

from bs4 import UnicodeDammit

from .._wording import one_line
from .cells import without_surrogates

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # our note says the same

_SAMPLE_BYTES = 1 << 16
_OTHER_FORMATS = {
    b"%PDF-": "a PDF file; save its text as .txt",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as .xlsx or CSV",
    b"PK\x03\x04": "a zip archive or Office document; unpack it, or save it as .xlsx, CSV or .txt",
    b"MATLAB 5": "a MATLAB file; save it as Matrix Market or CSV",
    b"MATLAB 7": "a MATLAB file; save it as Matrix Market or CSV",
    b"\x93NUMPY": "a NumPy .npy file; save it with scipy.sparse.save_npz or as CSV",
    b"\xfd7zXZ": "an xz archive; unpack it first",
    b"BZh91AY": "a bzip2 archive; unpack it first",
    b"\x28\xb5\x2f\xfd": "a zstd archive; unpack it first",
    b"{\\rtf": "an RTF document; save it as .txt",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_STRAY = re.compile("[\udc80-\udcff]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")


def decode(data: bytes, encoding: str | None, flag: str) -> tuple[str, str | None]:
    """The text, with "\\n" for every line end, and the assumption made, if any."""
    if encoding:
        try:
            return _tidy(without_surrogates(data.decode(encoding))), None
        except LookupError:
            raise ValueError(f"{flag} {encoding} is not a known text encoding.") from None
        except UnicodeError as error:
            raise ValueError(f"not valid {encoding} ({error}). Check {flag}.") from None
    for signature, description in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise ValueError(f"this is {description}.")
    found = UnicodeDammit(data, user_encodings=[*_unmarked_utf16(data), "utf-8", "windows-1252"])
    text, guess = found.unicode_markup or "", found.original_encoding or "utf-8"
    sample = text[:_SAMPLE_BYTES]
    if len(_CONTROL.findall(sample)) > max(2, len(sample) / 25):
        raise ValueError("this is not text, nor any binary format that can be read.")
    if not data or (guess.startswith("utf") and not found.contains_replacement_characters):
        return _tidy(text), None
    # One stray byte, as in exports that were pasted together, must not garble the UTF-8 around it.
    mixed = data.decode("utf-8", "surrogateescape")
    n_ascii, n_valid = (len(data.decode(name, "ignore")) for name in ("ascii", "utf-8"))
    if n_valid - n_ascii >= (1 if guess == "windows-1252" else len(mixed) - n_valid):
        text = _STRAY.sub(
            lambda stray: bytes([ord(stray[0]) & 0xFF]).decode("cp1252", "replace"), mixed
        )
        guess = "UTF-8 with some windows-1252"
    first = _NON_ASCII.search(text)
    start = first.start() if first else 0
    line, example = text.count("\n", 0, start) + 1, one_line(text[max(0, start - 20) : start + 20])
    return _tidy(text), (
        f"not plain UTF-8; read as {guess} (line {line}: {example!r}). If that looks wrong, pass "
        f"{flag}, such as cp1250 (Central European), cp1251 (Cyrillic), cp1254, gbk or cp932."
    )


def _unmarked_utf16(data: bytes) -> list[str]:
    """Database exports lack the mark. They show as zeros in every other byte."""
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    is_wide = max(even, odd) > max(2, len(sample) / 20, 8 * min(even, odd))
    return ["utf-16-le" if odd > even else "utf-16-be"] if is_wide else []


def _tidy(text: str) -> str:
    text = text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
        # Among ordinary line ends, a lone carriage return is a stray inside a text.
        text = text.replace("\r", "\n" if text.count("\r") >= text.count("\n") else " ")
    if text.startswith("```") and text.count("```") == 2 and text.rstrip().endswith("\n```"):
        text = text[text.index("\n") : text.rindex("```")]  # a code fence, copied with the data
    return text
