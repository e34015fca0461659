"""A tree of plain values in one versioned npz file, with JSON in place of pickle.

docs/model-files.md describes the format. Every later release must read what this one writes.
"""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

import jax
import numpy as np
from scipy import sparse

from .. import __version__
from .._table import Table
from .._wording import one_line
from .atomic import atomic_path

FORMAT_VERSION = 3

_FORMAT = "dlda_jax"
_HEADER = "header"
_NUMBER_KINDS = "biuf"
# Strings come back as objects where a fixed width would take more characters than this.
_MOST_FIXED_WIDTH_CHARACTERS = 1 << 24


class UnreadableError(ValueError):
    """A fault in an archive's content; the message completes "Cannot read <path>: "."""


def write_archive(
    path: str | os.PathLike[str],
    kind: str,
    tree: Any,
    *,
    compress: bool = False,
    encode_object: Callable[[Any], Any] | None = None,
) -> None:
    """Write `tree` atomically. `encode_object` turns a value of any other type into a tree."""
    encoder = _Encoder(encode_object)
    encoded = encoder.encode(tree)
    header = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "kind": kind,
        "written_by": __version__,
        "checksum": _tree_checksum(encoded),
        "tree": encoded,
    }
    members = {_HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8), **encoder.arrays}
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        atomic_path(path) as temporary,
        zipfile.ZipFile(temporary, "w", method, compresslevel=1) as archive,
    ):
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_archive(
    path: str | os.PathLike[str],
    kind: str,
    *,
    decode_object: Callable[[Any, int], Any] | None = None,
) -> Any:
    """The tree in an archive of this `kind`. Any fault in the content is a ValueError."""
    with open(os.fspath(path), "rb") as file:
        try:
            with _open_zip(file, kind) as archive:
                header = _read_header(archive, kind)
                return _Decoder(archive, header["version"], decode_object).decode(header["tree"])
        except UnreadableError as error:
            raise ValueError(f"Cannot read {path}: {error}.") from error
        except MemoryError as error:
            raise ValueError(f"Cannot read {path}: it does not fit in memory.") from error
        except Exception as error:  # zipfile, zlib, json and NumPy each fail in ways of their own.
            cause = one_line(f"{type(error).__name__}: {error}")
            raise ValueError(f"Cannot read {path}: the file is damaged ({cause}).") from error


def _open_zip(file: IO[bytes], kind: str) -> zipfile.ZipFile:
    if not file.read(4).startswith(b"PK"):
        raise UnreadableError(f"it is not a dlda_jax {kind} file")
    try:
        return zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise UnreadableError("the file is truncated or damaged") from error


def _read_header(archive: zipfile.ZipFile, kind: str) -> dict[str, Any]:
    header = None
    if f"{_HEADER}.npy" in archive.namelist():
        text = _read_array(archive, _HEADER).tobytes()
        header = json.loads(text) if text.startswith(b"{") else None
    if header is None or header.get("format") != _FORMAT:
        raise UnreadableError(f"it is not a dlda_jax {kind} file")
    if header["version"] > FORMAT_VERSION:
        raise UnreadableError(
            f"it has the newer format version {header['version']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade dlda_jax"
        )
    if header["kind"] != kind:
        raise UnreadableError(f"it is a {one_line(header['kind'])} file, not a {kind} file")
    if header["version"] < 1 or header["checksum"] != _tree_checksum(header["tree"]):
        raise UnreadableError("the file is damaged or was edited (its checksum does not match)")
    return header


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    info = archive.getinfo(f"{name}.npy")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in _NUMBER_KINDS:
            raise UnreadableError(f"it is not a dlda_jax file, as it holds an array of {dtype}")
        # Before anything is allocated.
        if math.prod(shape) * dtype.itemsize != info.file_size - member.tell():
            raise ValueError(f"{name} is not as long as its shape says")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _tree_checksum(encoded: Any) -> int:
    return zlib.crc32(json.dumps(encoded, sort_keys=True).encode())


def _describe(name: str, array: np.ndarray) -> dict[str, Any]:
    checksum = zlib.crc32(array.ravel().view(np.uint8).data)
    return {"name": name, "dtype": array.dtype.str, "shape": list(array.shape), "crc32": checksum}


class _Encoder:
    """Makes JSON, in which each object has one key that names the type."""

    def __init__(self, encode_object: Callable[[Any], Any] | None) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._encode_object = encode_object

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.bool_ | np.integer | np.floating):
            value = value.item()
        match value:
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case tuple():
                return {"tuple": self.encode(list(value))}
            case set() | frozenset():
                return {"set": self.encode(sorted(value, key=repr))}
            case dict() if all(isinstance(key, str) for key in value):
                return {"dict": {key: self.encode(item) for key, item in value.items()}}
            case np.ndarray() | jax.Array():
                return self._encode_array(np.asarray(value))
            case sparse.csr_array() | sparse.csr_matrix():
                parts = [value.data, value.indices, value.indptr]
                return {"csr": self.encode([parts, list(value.shape)])}
            case Table():
                return {"table": self.encode({name: value[name] for name in value.columns})}
        if self._encode_object is None:
            raise ValueError(f"Cannot store a value of type {type(value).__name__}.")
        return {"object": self.encode(self._encode_object(value))}

    def _encode_array(self, array: np.ndarray) -> Any:
        if array.dtype.kind in _NUMBER_KINDS:
            name = f"array_{len(self.arrays)}"
            self.arrays[name] = array
            return {"array": _describe(name, array)}
        if array.dtype.kind not in "OTU":
            raise ValueError(f"Cannot store an array of {array.dtype}.")
        items = self.encode(array.ravel().tolist())
        return {"items": {"kind": array.dtype.kind, "shape": list(array.shape), "items": items}}


class _Decoder:
    def __init__(
        self,
        archive: zipfile.ZipFile,
        version: int,
        decode_object: Callable[[Any, int], Any] | None,
    ) -> None:
        self._archive, self._version = archive, version
        self._unread = set(archive.namelist())
        self._decode_object = decode_object

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "set":
                return frozenset(self.decode(content))
            case "dict":
                return {key: self.decode(item) for key, item in content.items()}
            case "array":
                return self._decode_array(content)
            case "items":
                items = _item_array(self.decode(content["items"]), content["kind"])
                return items.reshape(content["shape"])
            case "csr":
                parts, shape = self.decode(content)
                matrix = sparse.csr_array(tuple(parts), shape=tuple(shape))
                matrix.check_format(full_check=True)
                if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this when there is no entry.
                    raise ValueError("a sparse matrix has a row of negative length")
                return matrix
            case "table":
                return Table(self.decode(content))
            case "object" if self._decode_object is not None:
                return self._decode_object(self.decode(content), self._version)
        raise ValueError(f"unknown type {tag!r}")

    def _decode_array(self, description: dict[str, Any]) -> np.ndarray:
        name = description["name"]
        # Once only, or a small file could unpack one array without end.
        if f"{name}.npy" not in self._unread:
            raise UnreadableError(f"the file is damaged ({one_line(name)} is missing)")
        self._unread.remove(f"{name}.npy")
        array = _read_array(self._archive, name)
        if _describe(name, array) != description:
            raise UnreadableError(f"the file is damaged or was edited ({one_line(name)} differs)")
        return array


def _item_array(items: list[Any], kind: str) -> np.ndarray:
    if kind == "T":
        return np.array(items, np.dtypes.StringDType())
    if kind == "U" and len(items) * max(map(len, items), default=0) <= _MOST_FIXED_WIDTH_CHARACTERS:
        return np.array(items, str)
    return np.fromiter(items, object, len(items))
