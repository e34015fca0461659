"""Finding new subjects among further texts.

A cluster of the new texts alone proves nothing: any batch can be clustered, and a known subject
may simply have grown. A new subject brings words that are far commoner than their past can
explain. That evidence adds up over words and over batches. The texts with those words are then
grouped by their contexts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from ..._fitting.labels import membership, renumber_by_size
from ..._text.vectorizer import extend_vocabulary
from .. import recipe
from ..evidence import surge_evidence
from ..model import TextModel
from ..reading import Reading
from ..repeats import FEWEST_IN_CLUSTER, find_repeats
from ..tally import WordTally

_TALLIED_ROWS, _LINKED_ROWS, _MOST_WORDS = 50_000, 2_000, 1_000
# Stray words come in ones and twos, so a word is weighed from this many texts on.
_FEWEST_HOLDERS = 3
# Old evidence must be able to run out.
_MOST_EVIDENCE = 40.0
# From these log ratios on a word is looked into, and its texts teach no cluster their words.
_SUSPECT, _HELD = 2.0, 5.0
# Two words are companions if this share of the rarer one's texts have both.
_COMPANIONS = 0.25
# A cluster may gain this many texts without having grown.
_CHANCE_GAIN = 2
# A subject has this many texts so far, and in the batch this share of a usual cluster's.
_FEWEST_TEXTS, _SMALLEST_SHARE = 5, 0.1


class Surge(NamedTuple):
    """The `tally` has the batch in it, and `places` each column's entry there.

    `odds` has each column's log odds of belonging to a new subject, shared among words that come
    in the same texts; it is nowhere above 0 unless the batch as a whole is beyond chance,
    which takes the log ratio `proof`. `is_suspect` marks the texts whose words are on their way.
    """

    tally: WordTally
    places: np.ndarray
    odds: np.ndarray
    is_suspect: np.ndarray
    proof: float

    def settled(self, counts: sparse.csr_array, subjects: np.ndarray) -> WordTally:
        """The words of a subject that has its cluster start afresh."""
        evidence = self.tally.evidence.copy()
        evidence[self.places[counts[subjects >= 0].indices]] = 0
        return replace(self.tally, evidence=evidence)


def first_tally(reading: Reading) -> WordTally:
    rows = find_repeats(reading.counts).every_row()[:_TALLIED_ROWS]
    forms = reading.forms.rows(rows)
    every_word = extend_vocabulary(reading.vocabulary, forms, 1)
    present = every_word.count(forms).sign()
    present = present[_weighed_rows(present)]
    return WordTally.of(every_word.stems, present.sum(axis=0))


def find_surge(
    model: TextModel, reading: Reading, labels: np.ndarray, scores: np.ndarray
) -> tuple[Surge, Reading]:
    """`labels` and `scores` are the texts' under the model so far.

    The reading also learns the words that are suspect only over several batches.
    """
    every_word = extend_vocabulary(reading.vocabulary, reading.forms, 1)
    counts = every_word.count(reading.forms)
    rows = _weighed_rows(counts.sign())
    present = counts[rows].sign()
    tally, places = model.tally.with_stems(every_word.stems)
    overall = max(present.nnz, 1) / max(tally.total, 1)
    tally = _with_batch(
        tally, places, present, overall * _growth(model, labels[rows], scores[rows])
    )
    evidence, holders = tally.evidence[places], counts.sign().T
    # Texts that share a word and have no cluster at all need no further proof.
    n_homeless, n_holders = holders @ (labels < 0).astype(int), holders.sum(axis=1)
    evidence[(n_homeless >= _FEWEST_TEXTS) & (2 * n_homeless > n_holders)] = _MOST_EVIDENCE

    is_suspect = (evidence > _SUSPECT) & (n_holders > 0)
    is_other = tally.counts >= _FEWEST_HOLDERS
    is_other[places[is_suspect]] = False
    # Many small batches together may raise no more false alarms than one large one.
    proof = -np.log(recipe.FALSE_ALARMS * overall / (1 + overall))
    odds = np.full(len(places), -np.inf)
    odds[is_suspect] = _odds(
        present[:, is_suspect], evidence[is_suspect], tally.evidence[is_other], proof
    )

    kept = np.flatnonzero(is_suspect | (np.arange(len(places)) < reading.counts.shape[1]))
    vocabulary = replace(every_word, words=every_word.words[kept], stems=every_word.stems[kept])
    reading = replace(reading, vocabulary=vocabulary, counts=counts[:, kept])
    return Surge(tally, places[kept], odds[kept], counts @ (evidence > _HELD) > 0, proof), reading


def find_subjects(
    model: TextModel, counts: sparse.csr_array, surge: Surge, rng: np.random.Generator
) -> np.ndarray:
    """The new subject of each text, numbered by falling size, or -1."""
    subjects, weighted = np.full(counts.shape[0], -1), model.weigh(counts)
    words = np.argsort(-surge.odds, kind="stable")[: min(np.sum(surge.odds > 0), _MOST_WORDS)]
    surging = weighted[:, words]
    marked = np.flatnonzero(np.diff(surging.indptr))
    if not len(marked):
        return subjects
    strengths, surging = surge.odds[words], surging[marked]
    contexts = normalize(weighted[:, words].sign().T @ weighted)
    groups = _group(sparse.csr_array(surging.multiply(np.log1p(strengths)[None])), contexts, rng)

    members = membership(groups).T
    sizes, holders = members.sum(axis=1), (members @ surging.sign()).toarray()
    # A word speaks for the group that has most of its texts.
    is_own = 2 * holders > holders.sum(axis=0)
    has_evidence = is_own @ strengths >= min(surge.proof, (is_own @ strengths).max())
    # Earlier texts with such a word, which no cluster took as its own, were of the subject too.
    unclaimed = (
        surge.tally.counts[surge.places[words]] - model.records.word_texts.sum(axis=0)[words]
    )
    so_far = np.maximum(sizes, (is_own * unclaimed).max(axis=1))
    usual_size = counts.shape[0] / model.partition.n_clusters
    is_large = (so_far >= _FEWEST_TEXTS) & (sizes >= _SMALLEST_SHARE * usual_size)
    subjects[marked] = np.where((has_evidence & is_large)[groups], groups, -1)
    return renumber_by_size(subjects, len(sizes))[0]


def _growth(model: TextModel, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each new text, by how much its cluster has outgrown the others.

    A new subject also swells the clusters that it falls into, so texts count as far as they fit.
    """
    sizes = model.records.sizes + FEWEST_IN_CLUSTER
    usual = max(np.median(scores), 2 * (model.outlier_threshold or 0), 1e-6)
    fits = (scores / usual).clip(max=1) ** 2
    gained = np.bincount(labels + 1, fits, len(sizes) + 1)[1:] - _CHANCE_GAIN
    by_cluster = gained / max(fits.sum(), len(labels) / 2) / (sizes / sizes.sum())
    return np.append(by_cluster, 1).clip(1)[labels]


def _weighed_rows(present: sparse.csr_array) -> np.ndarray:
    """Copies of one text are weak evidence, so it counts as their square root."""
    first, kind = find_repeats(present)
    return np.repeat(first, np.sqrt(np.bincount(kind)).astype(int))


def _with_batch(
    tally: WordTally, places: np.ndarray, present: sparse.csr_array, growth: np.ndarray
) -> WordTally:
    now = np.bincount(places, present.sum(axis=0), len(tally.keys))
    # A word may grow as fast as the clusters of its texts do.
    odds = np.bincount(places, present.T @ growth, len(tally.keys)) / now.clip(1)
    odds[now == 0] = growth.min()
    # Half of the stake goes back to chance, so that a subject may begin at any time.
    evidence = np.logaddexp(tally.evidence, 0) - np.log(2) + surge_evidence(now, tally.counts, odds)
    counts = tally.counts + now.astype(np.int32)
    return replace(
        tally,
        counts=counts,
        evidence=np.where(counts >= _FEWEST_HOLDERS, evidence.clip(max=_MOST_EVIDENCE), 0),
        total=tally.total + present.nnz,
    )


def _odds(
    present: sparse.csr_array, evidence: np.ndarray, others: np.ndarray, proof: float
) -> np.ndarray:
    """Each suspect word's share of the log odds of a new subject, or -inf if chance will do.

    Words that come in the same texts are one witness, whose texts count once. The share of
    witnesses that surge is the one that explains them best, together with the `others`.
    """
    from scipy.sparse.csgraph import connected_components

    if not len(evidence):
        return evidence
    n_holders, together = present.sum(axis=0), (present.T @ present).tocoo()
    rarer = np.minimum(n_holders[together.row], n_holders[together.col])
    together.data = together.data >= np.maximum(2, _COMPANIONS * rarer)
    together.eliminate_zeros()
    witnesses = connected_components(together, directed=False)[1]
    by_text = present @ membership(witnesses)
    company = (present.T @ by_text).multiply(membership(witnesses)).sum(axis=1) / n_holders
    shares = evidence / company
    by_witness = np.bincount(witnesses, shares)
    everyone = np.append(by_witness, others)
    rates = np.geomspace(1 / (len(everyone) + 3), 1 / 4, 8)
    totals = [np.logaddexp(np.log1p(-rate), np.log(rate) + everyone).sum() for rate in rates]
    if special.logsumexp(totals, b=1 / len(rates)) < proof:
        return np.full(len(evidence), -np.inf)
    return shares * (1 + special.logit(rates[np.argmax(totals)]) / by_witness[witnesses])


def _group(
    surging: sparse.csr_array, contexts: sparse.csr_array, rng: np.random.Generator
) -> np.ndarray:
    """Average linkage of a sample of texts, each of which is the sum of its words' contexts."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if surging.shape[0] == 1:
        return np.zeros(1, int)
    lengths, axes = np.linalg.eigh((contexts @ contexts.T).toarray())
    places = axes * np.sqrt(lengths.clip(0))
    sample = normalize(surging[rng.permutation(surging.shape[0])[:_LINKED_ROWS]] @ places)
    distances = 1 - (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    tree = linkage(distances.clip(0), "average")
    groups = fcluster(tree, 1 - recipe.SAME_SUBJECT, "distance") - 1
    pulls = places @ normalize(membership(groups).T @ sample).T
    batches = gen_batches(surging.shape[0], _LINKED_ROWS)
    nearest = np.concatenate([(surging[rows] @ pulls).argmax(axis=1) for rows in batches])
    return np.unique(nearest, return_inverse=True)[1]
