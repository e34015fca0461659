"""Bytes to text: Unicode in any form, Windows-1252 where that is plausible, else a question."""

import codecs
import re

_SAMPLE_BYTES = 1 << 16
# UTF-32 comes first, since its little-endian mark begins like UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x19]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
# What other code pages look like when read as Windows-1252: long runs, and rare signs.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4,}|[ƒ‚†‡ˆ‰˜¤¦¨¬¯¸\ufffd]|(?<=[a-z])[³¹Ž](?=[a-z])")
_FROM_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}


def decode(data: bytes, encoding: str | None, flag: str) -> tuple[str, str | None]:
    """The text, with "\\n" for every line end, and the assumption made, if any."""
    assumption = None
    encoding = encoding or _wide_encoding(data)
    if encoding:
        try:
            text = without_surrogates(data.decode(encoding))
        except LookupError:
            raise ValueError(f"{flag} {encoding} is not a known text encoding.") from None
        except UnicodeError as error:
            raise ValueError(f"not valid {encoding} ({error}). Check {flag}.") from None
    else:
        _refuse_binary(data)
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError:
            text, assumption = _decode_legacy(data, flag)
    return _tidy(text), assumption


def without_surrogates(text: str) -> str:
    """Half of an emoji, as cut-off JSON strings hold, cannot be written back."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as zeros in every other byte, if only in spaces and line ends.
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > max(2, len(sample) / 20, 8 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _refuse_binary(data: bytes) -> None:
    for signature, description in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise ValueError(f"this is {description}.")
    sample = data[:_SAMPLE_BYTES]
    if len(_CONTROL_BYTE.findall(sample)) > max(2, len(sample) / 25):
        raise ValueError("this is not text, nor any binary format that can be read.")


def _decode_legacy(data: bytes, flag: str) -> tuple[str, str]:
    # Valid UTF-8 is kept, since exports that were pasted together often mix the two.
    mixed = data.decode("utf-8", "surrogateescape")
    first = _UNDECODED.search(mixed)
    start = first.start() if first else 0
    line = mixed.count("\n", 0, start) + 1
    sample = mixed[max(0, start - _SAMPLE_BYTES) : start + _SAMPLE_BYTES]
    n_bad = len(_UNDECODED.findall(sample))
    if len(_NON_ASCII.findall(sample)) > 5 * n_bad:
        assumption = "damaged UTF-8; read the stray bytes as Windows-1252"
    else:
        western = sample.encode("utf-8", "surrogateescape").decode("cp1252", "replace")
        if 4 * sum(map(len, _NOT_WESTERN.findall(western))) > n_bad:
            raise ValueError(
                f"line {line} is neither UTF-8 nor Windows-1252. Name the encoding with {flag}, "
                "such as cp1250 (Central European), cp1251 (Cyrillic), gbk, cp932 or cp949."
            )
        assumption = "not UTF-8; read as Windows-1252"
    text = mixed.translate(_FROM_WINDOWS_1252)
    example = " ".join(text[max(0, start - 12) : start + 12].split())
    return text, f"{assumption} (line {line}: {example!r}). If that looks wrong, pass {flag}."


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
