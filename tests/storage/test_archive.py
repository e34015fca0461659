import io
import json
import pickle
import zipfile

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy
from scipy import sparse

from dlda_jax._storage.archive import read_archive, write_archive
from dlda_jax._table import Table

TREE = {"counts": np.arange(12).reshape(3, 4), "words": np.array(["kiwi", "fig"]), "step": 7}

numbers = st_numpy.arrays(
    st.sampled_from(["?", "i1", "u4", "i8", ">i4", "f4", "f8"]),
    st_numpy.array_shapes(min_dims=0, min_side=0, max_side=3),
)
trees = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | numbers,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("archive") / "file.npz"


def round_trip(path, tree):
    write_archive(path, "checkpoint", tree)
    return read_archive(path, "checkpoint")


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert repr(found) == repr(expected)


def rewrite(path, *, header=None, **arrays):
    """Edit an archive as a user of NumPy would. An array of None is removed."""
    with np.load(path) as archive:
        members = dict(archive) | arrays
    edited = json.loads(members["header"].tobytes()) | (header or {})
    members["header"] = np.frombuffer(json.dumps(edited).encode(), np.uint8)
    np.savez(path, **{name: array for name, array in members.items() if array is not None})


@given(tree=trees)
def test_plain_trees_come_back_the_same(path, tree):
    assert_same(round_trip(path, tree), tree)


def test_special_values_come_back(path):
    exact = [
        np.array([["किताब", ""], ["\ud800", "a\0b"]]),
        np.array(["kiwi", None, 3], object),
        np.array(["kiwi"], np.dtypes.StringDType()),
        np.array([], str),
        np.asfortranarray(np.arange(6).reshape(2, 3)),
        np.arange(10)[::3],
        {"array": 1},
    ]
    assert_same(round_trip(path, exact), exact)
    converted = round_trip(path, [np.float32(0.5), np.bool_(True), jnp.arange(2, dtype="int32")])
    assert_same(converted, [0.5, True, np.arange(2, dtype="int32")])
    table = Table({"size": [2, 1], "words": [("a", "b"), ("c", "d")], "name": ["x", None]})
    assert round_trip(path, [table, {"b", "a"}]) == [table, {"a", "b"}]
    matrix = sparse.csr_matrix([[0, 2], [3, 0], [0, 0]])
    np.testing.assert_array_equal(round_trip(path, matrix).toarray(), matrix.toarray())


def test_one_long_string_does_not_widen_the_others(path):
    texts = np.array(["kiwi"] * 2000 + ["x" * 100_000], object)
    assert round_trip(path, texts).tolist() == texts.tolist()
    assert path.stat().st_size < 150_000


@pytest.mark.parametrize("value", [print, {1: 2}, np.array(["2020"], "datetime64[Y]")])
def test_other_values_are_refused_and_the_old_file_stays(path, value):
    write_archive(path, "checkpoint", TREE)
    with pytest.raises(ValueError, match="Cannot store"):
        write_archive(path, "checkpoint", [value])
    assert_same(read_archive(path, "checkpoint"), TREE)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"header": {"version": 99, "checksum": None}}, "newer format version 99.*upgrade"),
        ({"header": {"kind": "model"}}, "a model file, not a checkpoint"),
        ({"header": {"format": "other"}}, "not a dlda_jax checkpoint"),
        ({"header": {"tree": 1}}, "damaged or was edited"),
        ({"array_0": None}, "array_0 is missing"),
        ({"array_0": np.arange(12).reshape(4, 3)}, "array_0 differs"),
        ({"array_0": np.arange(1, 13).reshape(3, 4)}, "array_0 differs"),
    ],
)
def test_an_edited_file_is_refused(path, edit, message):
    write_archive(path, "checkpoint", TREE)
    rewrite(path, **edit)
    with pytest.raises(ValueError, match=message):
        read_archive(path, "checkpoint")


def test_foreign_files_are_refused(path):
    other_npz = io.BytesIO()
    np.savez(other_npz, weights=np.ones(3))
    for content in (b"", b"label,text\n", pickle.dumps(TREE), other_npz.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a dlda_jax checkpoint file"):
            read_archive(path, "checkpoint")
    with pytest.raises(FileNotFoundError):
        read_archive(path.with_name("absent.npz"), "checkpoint")


@pytest.mark.parametrize("member", ["header", "array_0"])
def test_a_pickled_array_is_never_unpickled(path, tmp_path, member):
    class MakesFolder:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    write_archive(path, "checkpoint", TREE)
    with np.load(path) as archive:
        members = dict(archive) | {member: np.array([MakesFolder()])}
    np.savez(path, **members)
    with pytest.raises(ValueError, match="not a dlda_jax file"):
        read_archive(path, "checkpoint")
    assert not (tmp_path / "ran").exists()


def test_a_false_shape_is_refused_before_allocating(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("header.npy", "w") as member:
        claim = {"descr": "|u1", "fortran_order": False, "shape": (2**50,)}
        np.lib.format.write_array_header_1_0(member, claim)
    with pytest.raises(ValueError, match="not as long as its shape"):
        read_archive(path, "checkpoint")


def test_every_truncation_is_refused(path):
    write_archive(path, "checkpoint", TREE)
    content = path.read_bytes()
    for size in range(2, len(content), 7):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match="truncated"):
            read_archive(path, "checkpoint")


@settings(max_examples=300)
@given(
    compress=st.booleans(),
    place=st.integers(0, 2000),
    n_removed=st.integers(0, 2),
    inserted=st.binary(max_size=2),
)
def test_damage_gives_the_same_tree_or_one_clear_line(path, compress, place, n_removed, inserted):
    write_archive(path, "checkpoint", TREE, compress=compress)
    content = path.read_bytes()
    place %= len(content)
    path.write_bytes(content[:place] + inserted + content[place + n_removed :])
    try:
        found = read_archive(path, "checkpoint")
    except ValueError as error:
        found = str(error)
    if isinstance(found, str):
        assert found.startswith(f"Cannot read {path}: ")
        assert "\n" not in found
    else:
        assert_same(found, TREE)
