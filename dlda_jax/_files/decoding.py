"""Bytes to text, or a word on why that cannot be trusted."""

import logging
import re

from bs4 import UnicodeDammit

from .cells import without_surrogates

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # our refusal says the same

_OTHER_FORMATS = {
    (b"%PDF-", b"{\\rtf"): "a PDF or RTF document; save its text as .txt",
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file; save it as .xlsx or CSV",
    (b"PK\x03\x04",): "a zip or Office file; unpack it, or save it as .xlsx, CSV or .txt",
    (b"MATLAB 5", b"MATLAB 7", b"\x93NUMPY"): "a MATLAB or .npy file; save it as .mtx or CSV",
    (b"\xfd7zXZ", b"BZh91AY", b"\x28\xb5\x2f\xfd"): "an xz, bzip2 or zstd archive; unpack it first",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
# Any bytes are valid windows-1252. Another code page shows as a line in no one Western alphabet,
# or as a sign inside a word.
_ALPHABETS = ("àâçéèêëîïôœùûü", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åæøé", "åäöé")
_ACCENTED = re.compile(r"[^\W\x00-\x7fªº²µ½]")
_GARBLED = re.compile(r"[À-ÿ]{4}|[a-zÀ-ÿ][¡-¨¯±¶¸¼-¿][a-z]|[ÂÃâ][^\x00-\x7f]|[a-z][À-Þ][a-z]")


def decode(data: bytes, encoding: str | None, flag: str) -> tuple[str, str | None]:
    """The text, with "\\n" for every line end, and the assumption made, if any."""
    if encoding:
        try:
            return _tidy(without_surrogates(data.decode(encoding))), None
        except (LookupError, UnicodeError) as error:
            raise UnicodeError(f"cannot be read as {encoding} ({error}). Check {flag}.") from None
    for signatures, description in _OTHER_FORMATS.items():
        if data.startswith(signatures):
            raise UnicodeError(f"this is {description}.")
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    if len(_CONTROL.findall(text[:50_000])) > max(2, len(text[:50_000]) / 25):
        raise UnicodeError(
            f"this is not text. If it is UTF-16, pass {flag} utf-16-le or utf-16-be."
        )
    text = _tidy(text)
    if encoding.startswith("utf") and not found.contains_replacement_characters:
        return text, None
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.isascii() and (encoding != "windows-1252" or not _is_western(line)):
            raise UnicodeError(
                f"not UTF-8, and line {number} does not show what it is. Save it as UTF-8, or pass "
                f"{flag}: cp1252 (Western European), cp1250 (Central European), cp1251 (Cyrillic), "
                "cp1254 (Turkish), mac-roman, gbk, cp932 or another."
            )
    return text, f"not UTF-8; read as windows-1252. If its letters look wrong, pass {flag}."


def _is_western(line: str) -> bool:
    letters = set(_ACCENTED.findall(line.lower()))
    return any(map(letters.issubset, _ALPHABETS)) and not _GARBLED.search(line)


def _tidy(text: str) -> str:
    text = text.replace("\ufeff", "").replace("\0", "").removesuffix("\x1a")
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # a terminal's colours
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
        # Among ordinary line ends, a lone carriage return is a stray inside a text.
        is_end = text.count("\r") >= text.count("\n") or "\r" in text[: text.find("\n")]
        text = text.replace("\r", "\n" if is_end else " ")
    if text.startswith("```") and text.count("```") == 2 and text.rstrip().endswith("\n```"):
        text = text[text.index("\n") : text.rindex("```")]  # a code fence, copied with the data
    return text
