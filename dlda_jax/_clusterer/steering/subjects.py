"""Finding new subjects among further texts.

A cluster of the new texts alone proves nothing: any batch can be clustered, and a known subject
may simply have grown. A new subject brings words that are far commoner than the clusters that its
texts fall into can explain. The texts with those words are then grouped by their contexts.
"""

import numpy as np
from scipy import sparse, special
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from ..._fitting.labels import membership, renumber_by_size
from ..records import ClusterRecords

# Known rates may be this much higher without surprising anyone.
_SURGE = 1.3
# A word is a clue if it is in this many texts, with no more than this chance.
_CLUE_TEXTS, _CLUE_CHANCE = 3, 0.2
# The chance, over all words, at which a subject counts as proven.
_PROOF_CHANCE = 0.1
_LINKED_ROWS, _MOST_WORDS = 2_000, 1_000
# Groups whose contexts have a mean cosine above this are one subject.
_SAME_SUBJECT = 0.2
# A subject needs this many texts, this share of the batch's texts for one cluster, and this share
# of all those with a surprising word.
_FEWEST_TEXTS, _SMALLEST_SHARE, _MARKED_SHARE = 5, 0.1, 0.03


def find_subjects(
    records: ClusterRecords,
    weighted: sparse.csr_array,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The new subject of each text, numbered by falling size, or -1.

    `weighted` has the texts' TF-IDF, and `labels` their clusters so far.
    """
    present, subjects = weighted.sign(), np.full(len(labels), -1)
    observed, before = present.sum(axis=0), records.word_texts.sum(axis=0)
    expected = _expected_texts(records, labels)
    chances = np.where(observed >= _CLUE_TEXTS, _chance(observed, expected, before), 1)
    words = np.argsort(chances, kind="stable")[: min(np.sum(chances < _CLUE_CHANCE), _MOST_WORDS)]
    clues = weighted[:, words]
    marked = np.flatnonzero(np.diff(clues.indptr))
    if len(marked) < _FEWEST_TEXTS:
        return subjects
    clues, proof = clues[marked], _PROOF_CHANCE / np.sum(observed >= _CLUE_TEXTS)
    strengths = (1 - expected[words] / observed[words]) * -np.log(chances[words].clip(proof))
    contexts = normalize(present[:, words].T @ weighted)
    groups = _group(sparse.csr_array(clues.multiply(strengths[None])), contexts, rng)

    members = membership(groups).T
    sizes, holders = members.sum(axis=1), (members @ clues.sign()).toarray()
    # A clue speaks for the group that has most of its texts.
    holders[2 * holders <= observed[words]] = 0
    has_sure_clue = holders @ (chances[words] < proof) > 0
    # Weaker clues add up where whole texts are made of them. Had there been such texts before,
    # they would have left these counts.
    n_made = members @ ((clues.power(2).sum(axis=1) > 0.5) & (np.diff(clues.indptr) > 1))
    shares = holders / observed[words] / (holders.sum(axis=1) / sizes).clip(1)[:, None]
    past = shares @ before[words]
    growth = (shares @ expected[words] + 1e-9) / (shares @ (before[words] + 1) + 1e-9)
    has_sure_texts = _chance(n_made, growth * (past + 1), past) < proof
    had_no_cluster = 2 * (members @ (labels[marked] < 0)) >= sizes
    sizes *= has_sure_clue | has_sure_texts | had_no_cluster
    usual_size = len(labels) / len(records.sizes)
    fewest = max(_FEWEST_TEXTS, _SMALLEST_SHARE * usual_size, _MARKED_SHARE * sizes.sum())
    subjects[marked] = np.where(sizes[groups] >= fewest, groups, -1)
    return renumber_by_size(subjects, len(sizes))[0]


def _expected_texts(records: ClusterRecords, labels: np.ndarray) -> np.ndarray:
    """How many texts would hold each word, if their clusters were as before."""
    growth = np.bincount(labels + 1, minlength=len(records.sizes) + 1)[1:] / (records.sizes + 1)
    # A subject that grows also spills into clusters that do not, so none counts as growing less
    # than that of a usual new text. One imagined text stands for those of a word too rare to keep.
    usual = np.median(np.append(growth, len(labels) / (records.sizes.sum() + 1))[labels])
    return np.maximum(growth, usual) @ records.word_texts + usual


def _chance(observed: np.ndarray, expected: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Of at least this count. Its rate was estimated from `before`, so it is negative binomial."""
    odds = _SURGE * expected / (before + 1)
    return np.where(
        observed > 0, special.betainc(observed.clip(1), before + 1, odds / (1 + odds)), 1
    )


def _group(
    clues: sparse.csr_array, contexts: sparse.csr_array, rng: np.random.Generator
) -> np.ndarray:
    """Average linkage of a sample of texts, each of which is the sum of its clues' contexts."""
    from scipy.cluster.hierarchy import fcluster, linkage

    lengths, axes = np.linalg.eigh((contexts @ contexts.T).toarray())
    places = axes * np.sqrt(lengths.clip(0))
    sample = normalize(clues[rng.permutation(clues.shape[0])[:_LINKED_ROWS]] @ places)
    distances = 1 - (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    groups = fcluster(linkage(distances.clip(0), "average"), 1 - _SAME_SUBJECT, "distance") - 1
    pulls = places @ normalize(membership(groups).T @ sample).T
    nearest = [
        (clues[rows] @ pulls).argmax(axis=1) for rows in gen_batches(clues.shape[0], _LINKED_ROWS)
    ]
    return np.unique(np.concatenate(nearest), return_inverse=True)[1]
