"""Corrections: the texts stay where the user put them, and the model learns from them."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

import numpy as np
from scipy import sparse

from ..._text.texts import as_string
from ..._wording import quoted
from .. import recipe
from ..batch import Batch, record
from ..corrections import Corrections, text_keys
from ..model import TextModel
from ..names.describe import count_cluster_words
from ..partition.centers import NO_PARENT, Partition, directions
from ..reading import Reading
from ..records import ClusterRecords
from ..repeats import find_repeats
from .edits import check_name, find_cluster
from .offsets import TrainingRows, fit_offsets, fit_temperature

_UNCORRECTED_ROWS = 8_192
# Corrections of which fewer confirm the model were picked for being wrong, and are no sample.
_CONFIRMED_SHARE = 0.2
_CALIBRATION_TEXTS = 50
_NEAR_RATIO = 0.93


def correct(
    model: TextModel, reading: Reading, corrections: Mapping[int, Any], seed: int
) -> tuple[Batch, np.ndarray, np.ndarray]:
    """The new state, each text's cluster before, and which texts the corrections name."""
    keys, n_before = text_keys(reading.texts), model.partition.n_clusters
    wanted, new_names = _read(model.records, reading, keys, corrections)
    counts, is_named = reading.counts, wanted >= 0
    embedded = model.embed(counts, reading.encoded)
    before = model.assign(counts, embedded, reading.texts, with_probabilities=True)

    partition, sources, new_places = _flattened(model.partition)
    n_clusters = n_before + len(new_names)
    partition = partition.with_clusters(directions(embedded, wanted, n_clusters)[n_before:])
    weighted, old = model.weigh(counts), _carried(model, sources, len(partition.owners))
    is_pinned = np.isin(keys, old.keys) & ~is_named

    distinct = find_repeats(counts, embedded).first
    others = distinct[(before.labels >= 0)[distinct] & ~(is_named | is_pinned)[distinct]]
    named = np.flatnonzero(is_named)[np.unique(keys[is_named], return_index=True)[1]]
    rows = np.concatenate([named, np.flatnonzero(is_pinned), others[:_UNCORRECTED_ROWS]])
    is_sample = np.mean(wanted[named] == before.labels[named]) >= _CONFIRMED_SHARE
    logits = embedded[rows] @ partition.axes.T + old.offsets(embedded[rows], weighted[rows])
    # A rule or a split may have put a text elsewhere than the flat logits would.
    is_held = is_pinned[rows] | (
        partition.owners[logits[:, : len(sources)].argmax(axis=1)] != before.labels[rows]
    )
    examples = TrainingRows(
        embedded=embedded[rows],
        weighted=weighted[rows],
        logits=logits,
        owners=partition.owners,
        before=np.pad(np.asarray(before.probabilities)[rows], ((0, 0), (0, len(new_names)))),
        wanted=np.where(is_held & ~is_named[rows], before.labels[rows], wanted[rows]),
        weight=recipe.BESIDE_SAMPLE if is_sample else recipe.BESIDE_ERRORS,
    )
    steps, temperature = fit_offsets(examples), None
    if is_sample and len(named) >= _CALIBRATION_TEXTS:
        temperature = fit_temperature(examples, len(named), np.random.default_rng(seed))

    is_own = partition.owners[None] == wanted[named, None]
    pins = np.where(is_own, embedded[named] @ partition.centers.T, -2).argmax(axis=1)
    places = dict(zip(old.keys.tolist(), new_places[old.pins].tolist(), strict=True))
    places |= zip(
        keys[is_pinned].tolist(), new_places[before.leaves[is_pinned]].tolist(), strict=True
    )
    places |= zip(keys[named].tolist(), pins.tolist(), strict=True)
    weights, scale = (old.by_dimension, old.by_word, old.intercepts), 1 / (temperature or 1)
    by_dimension, by_word, intercepts = (
        (scale * (one + step)).astype(np.float32) for one, step in zip(weights, steps, strict=True)
    )
    learned = Corrections(
        keys=np.array(sorted(places), np.uint64),
        pins=np.array([places[key] for key in sorted(places)]),
        by_dimension=by_dimension,
        by_word=by_word,
        intercepts=intercepts,
        is_calibrated=old.is_calibrated or temperature is not None,
    )
    partition = replace(partition, axes=(scale * partition.axes).astype(np.float32))
    model = replace(model, partition=partition, corrections=learned)
    after = model.assign(counts, embedded, reading.texts).labels
    records = _moved(model.records, counts, before.labels, after, n_clusters)
    records = records.named(dict(enumerate(new_names, n_before)))
    return record(replace(model, records=records), reading, embedded), before.labels, is_named


def _read(
    records: ClusterRecords, reading: Reading, keys: np.ndarray, corrections: Mapping[int, Any]
) -> tuple[np.ndarray, list[str]]:
    """Each text's corrected cluster or -1, and the names of the clusters to open."""
    names = list(records.names)
    by_key: dict[int, int] = {}
    for row, cluster in corrections.items():
        if not as_string(reading.texts[row]).strip():
            raise ValueError(f"A row without a text cannot be put in {quoted(str(cluster))}.")
        if isinstance(cluster, str) and (cluster := check_name(cluster)) not in names:
            _check_new_name(cluster, names)
            names.append(cluster)
        is_new = isinstance(cluster, str) and cluster not in records.names
        number = names.index(cluster) if is_new else find_cluster(records, cluster)
        if (other := by_key.setdefault(int(keys[row]), number)) != number:
            raise ValueError(
                f"Several rows have the same text, {quoted(as_string(reading.texts[row]))}, which "
                f"cannot go to both {quoted(names[other])} and {quoted(names[number])}."
            )
    wanted = [by_key.get(key, -1) for key in keys.tolist()]
    return np.array(wanted), names[len(records.names) :]


def _check_new_name(name: str, names: list[str]) -> None:
    if name.lstrip("-").isdecimal():
        raise ValueError(
            f"No cluster is named {quoted(name)}. Give a cluster's name, or its number as a number."
        )
    if near := [other for other in names if _is_nearly(name, other)]:
        raise ValueError(
            f"{quoted(name)} is nearly {quoted(near[0])}, so nothing was changed. Spell it the "
            "same to mean that cluster, or clearly otherwise to open a new one."
        )


def _is_nearly(name: str, other: str) -> bool:
    """Whether they differ only in case, punctuation, the order of words, or a slip of the keys."""
    words = [
        "".join(char if char.isalnum() or char in "+#" else " " for char in one.casefold()).split()
        for one in (name, other)
    ]
    if not all(words):
        return False
    if sorted(words[0]) == sorted(words[1]) or "".join(words[0]) == "".join(words[1]):
        return True
    # "Plan A" and "Plan B", or "Error 404" and "Error 403", differ on purpose.
    differing = set(words[0]) ^ set(words[1])
    if any(len(word) < 4 or not word.isalpha() for word in differing):
        return False
    first, second = map(" ".join, words)
    matcher = SequenceMatcher(None, first, second)
    n_matched = sum(block.size for block in matcher.get_matching_blocks())
    # One letter is added, lost or changed, or two are swapped.
    return max(len(first), len(second)) - n_matched <= 1 or matcher.ratio() >= _NEAR_RATIO


def _flattened(partition: Partition) -> tuple[Partition, np.ndarray, np.ndarray]:
    """The leaves as roots; the old centre of each; and for each old centre a leaf under it."""
    leaves = np.flatnonzero(partition.owners >= 0)
    places = np.full(len(partition.owners), -1)
    places[leaves] = np.arange(len(leaves))
    # A child comes after its parent, and the first child keeps the parent's cluster.
    for child in np.flatnonzero(partition.parents != NO_PARENT)[::-1]:
        places[partition.parents[child]] = places[child]
    flat = Partition.flat(
        partition.centers[leaves], partition.axes[leaves], partition.owners[leaves]
    )
    return flat, leaves, places


def _carried(model: TextModel, sources: np.ndarray, n_centers: int) -> Corrections:
    """Earlier corrections, with a row for every dimension and word and a column for every leaf."""
    old, n_rows = model.corrections, (model.partition.centers.shape[1], len(model.idf), 1)
    tables = [np.zeros((size, n_centers), np.float32) for size in n_rows]
    if old is not None:
        for table, one in zip(
            tables, (old.by_dimension, old.by_word, old.intercepts[None]), strict=True
        ):
            table[: len(one), : len(sources)] = model.partition.inherit(one)[:, sources]
    return Corrections(
        keys=np.empty(0, np.uint64) if old is None else old.keys,
        pins=np.empty(0, int) if old is None else old.pins,
        by_dimension=tables[0],
        by_word=tables[1],
        intercepts=tables[2][0],
        is_calibrated=old is not None and old.is_calibrated,
    )


def _moved(
    records: ClusterRecords,
    counts: sparse.csr_array,
    before: np.ndarray,
    after: np.ndarray,
    n_clusters: int,
) -> ClusterRecords:
    """Blank records are left blank, for `record` to fill."""
    records = records.extended(n_clusters, counts.shape[1], records.centers.shape[1])
    moved = np.flatnonzero(before != after)
    lost, gained = before[moved], np.where(records.sizes[after[moved]] > 0, after[moved], -1)
    sizes = [np.bincount(one + 1, minlength=n_clusters + 1)[1:] for one in (gained, lost)]
    words = [count_cluster_words(counts[moved], one, n_clusters) for one in (gained, lost)]
    return replace(
        records,
        sizes=(records.sizes + sizes[0] - sizes[1]).clip(0),
        word_texts=sparse.csr_array((records.word_texts + words[0] - words[1]).maximum(0)),
    )
