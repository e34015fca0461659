"""Whatever a file holds, reading it ends in a result or in one clear line."""

import gzip
import io
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

from dlda_jax._files.binary import read_binary
from dlda_jax._files.categorical import read_categorical
from dlda_jax._files.options import BINARY_FORMATS, TEXT_FORMATS, Coding, ReadOptions, Roles
from dlda_jax._files.source import InputError
from dlda_jax._files.texts import read_auxiliary, read_texts

FRAME = pd.DataFrame({"text": ["a b c", "d e", "f"], "x": [1, 0, 1], "y": [0, 1, 1]})
MATRIX = sparse.csr_array(np.array([[1, 0, 2], [0, 1, 0]]))


def saved(save, *arguments):
    stream = io.BytesIO()
    save(stream, *arguments)
    return stream.getvalue()


SAMPLES = {
    "a.csv": FRAME.to_csv().encode(),
    "a.csv.gz": gzip.compress(FRAME.to_csv().encode(), mtime=0),
    "a.json": FRAME.to_json().encode(),
    "a.xlsx": saved(FRAME.to_excel),
    "a.parquet": FRAME.to_parquet(),
    "a.mtx": saved(scipy_io.mmwrite, MATRIX),
    "b.mtx": saved(scipy_io.mmwrite, MATRIX.toarray()),
    "a.npz": saved(sparse.save_npz, MATRIX),
    "a.mat": b"2 3 3\n1 1 3 2\n2 1\n",
    "a.txt": b"2\n3\n3\n1 1 1\n1 3 2\n2 2 1\n",
}
PIECES = [*',,,;\t\n\n\n\r"" 0011-2.#[]{}:é\0', "text", "label", "id", "yes", "a b c", "nan", "inf"]
PIECES += ["total", "1e999", "sep=", "```", "٣", "²"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats() | st.sampled_from(PIECES),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["text", "columns", "data", "0", "key", ""]), inner)
    ),
    max_leaves=12,
)
OPTIONS = st.just(ReadOptions()) | st.builds(
    ReadOptions,
    format=st.none() | st.sampled_from(sorted({*TEXT_FORMATS, *BINARY_FORMATS})),
    encoding=st.sampled_from([None, None, "utf-16", "hex", "nonsense"]),
    delimiter=st.sampled_from([None, ",", " ", "\t"]),
    quotes=st.sampled_from([None, "standard", "none"]),
    header_row=st.sampled_from([None, 0, 1, 3]),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def check_every_reader(path, content, options=None):
    path.write_bytes(content)
    for read in (
        read_texts,
        partial(read_texts, label_column="1"),
        read_auxiliary,
        read_binary,
        read_categorical,
        partial(read_binary, roles=Roles(label="1"), coding=Coding(yes_values=["2"])),
        partial(read_binary, features=["x", "y"], coding=Coding(threshold=0.5)),
    ):
        try:
            result = read(path, options)
        except InputError as error:
            messages = [str(error)]
        else:
            messages = result.notes
            X = getattr(result, "X", None) if read is not read_categorical else None
            if read is read_categorical:
                [n_rows] = set(map(len, result.X.values()))
            else:
                n_rows = len(result.texts) if X is None else X.shape[0]
            assert n_rows == len(result.records) > 0
            assert all(len(column) == n_rows for column in result.records.columns.values())
            if X is not None:
                assert result.X.shape[1] == len(result.names)
                assert ((result.X.data == 1) | np.isnan(result.X.data)).all()
        assert all(line.startswith(f"{path}: ") and "\n" not in line for line in messages)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from(["a.csv", "a"]), OPTIONS)
def test_jumbled_tables(folder, pieces, name, options):
    check_every_reader(folder / name, "".join(pieces).encode(), options)


@given(st.binary(max_size=60), st.sampled_from(sorted(SAMPLES)))
def test_random_bytes(folder, content, name):
    check_every_reader(folder / name, content)


@given(JSON)
def test_any_json(folder, document):
    check_every_reader(folder / "a.json", json.dumps(document).encode())


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=15)
@given(st.floats(0, 1), st.integers(0, 9) | st.just(10**6), st.sampled_from(["", *PIECES]))
def test_damaged_files(folder, name, place, n_lost, patch):
    content = SAMPLES[name]
    start = int(place * len(content))
    check_every_reader(folder / name, content[:start] + patch.encode() + content[start + n_lost :])
