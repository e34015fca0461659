"""Words that depend on their neighbours: compounds, negations, particles and short names.

Every rule works on the tokens of all texts at once, and only at the few places that concern it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from . import marks
from .compounds import is_short_compound
from .forms import FormCounts
from .kinds import DIGIT, LETTER, LISTS, NEGATIONS, PARTICLES, STOP, WORD

_NEGATION = sum(LISTS[name] for name in NEGATIONS)
_SWITCH = sum(LISTS[name] for name in PARTICLES)
# In tokens.
_REACH = 4
_LONGEST_ACRONYM = 3
# The others are words of some language, or short for one, as "u" and "r" are.
_RARE_LETTERS = frozenset("bcdfghjkpqvxz")


class TokenStream:
    """`kinds` is from `token_kinds`. Each rule changes the stream in place."""

    def __init__(self, texts: FormCounts, kinds: np.ndarray) -> None:
        self._texts, self._kinds, self._marks = texts, kinds, texts.marks
        self._written, self._tokens = texts.counts.indices, texts.counts.indices.copy()
        self._forms = list(texts.forms)
        self._nothing = self._add([""])[0]

    def counts(self) -> FormCounts:
        """The same tokens in the same places. One that does not count has the empty form."""
        old = self._texts.counts
        shape = old.shape[0], len(self._forms)
        counts = sparse.csr_array((old.data, self._tokens, old.indptr), shape)
        return replace(self._texts, counts=counts, forms=self._forms, in_context=True)

    def drop_stop_words(self) -> None:
        self._tokens[(self._kinds & (STOP | LISTS["always"])) == STOP] = self._nothing

    def join_compounds(self, is_closed: Callable[[str], bool]) -> None:
        """Short ones, such as "wi-fi" and "x-5", and those whose spelling `is_closed`."""
        at = np.flatnonzero(self._joints == marks.HYPHEN)
        at = at[(self._kinds[at] & self._kinds[at + 1] & STOP) == 0]
        pairs, pair_of = self._pairs(at, at + 1)
        joins = [is_short_compound(*pair) or is_closed("".join(pair)) for pair in pairs]
        is_joined = np.array(joins, bool)[pair_of]
        is_joined[1:] &= ~(is_joined[:-1] & (np.diff(at) == 1))
        at = at[is_joined]
        self._tokens[at] = self._add(["-".join(pair) for pair in pairs])[pair_of[is_joined]]
        self._tokens[at + 1] = self._nothing
        self._kinds[at], self._kinds[at + 1] = WORD, 0

    def keep_short_names(self) -> None:
        """IT and WHO amid lower case, the C of "vitamin C", and the 7 of "Windows 7"."""
        at = self._where(DIGIT | LETTER)
        is_digit, is_named = self._is(at, DIGIT), self._follows_word(at)
        self._tokens[at[is_digit & ~is_named]] = self._nothing
        at = at[is_named & ~is_digit]
        letters = at[self._test(at, _RARE_LETTERS.__contains__)]

        at = np.flatnonzero((self._marks >= marks.CAPITALS) & (self._kinds & (STOP | LETTER) > 0))
        at = at[self._test(at, _may_be_acronym)]
        at = at[~self._is(at, LISTS["ordinary"] | _NEGATION | _SWITCH)]
        at = at[self._follows_word(at) | self._test(at, lambda form: form not in tuple("eouy"))]
        at = np.concatenate([letters, at[self._stands_out(at)]])
        is_clipped = (self._joints[at - 1] == marks.APOSTROPHE) | (
            self._is(at, LETTER) & np.isin(self._joints[at], (marks.APOSTROPHE, marks.SLASH))
        )
        at = at[~is_clipped & ~self._is(at, LISTS["ordinary"])]
        forms, form_of = np.unique(self._written[at], return_inverse=True)
        self._tokens[at] = self._add([self._forms[form].upper() for form in forms])[form_of]
        self._kinds[at] = WORD

    def keep_opposites(self) -> None:
        at = self._where(_NEGATION | _SWITCH | LISTS["verbs"] | LISTS["hides"])
        self._keep_particles(at[self._is(at, _SWITCH)], at[self._is(at, LISTS["verbs"])])
        hidden = self._find(at[self._is(at, LISTS["hides"])], 1, 1, self._is_word)
        self._tokens[hidden[hidden >= 0]] = self._nothing
        self._negate(at[self._is(at, _NEGATION)])

    def _keep_particles(self, at: np.ndarray, verbs: np.ndarray) -> None:
        is_last = (self._joints[at] == marks.END) | (self._kinds.take(at + 1, mode="clip") == 0)
        is_last &= self._is(at, LISTS["last"])
        after_verbs = self._find(verbs, 1, _REACH, lambda near: self._is(near, _SWITCH))
        is_kept = self._is(at, LISTS["always"]) | is_last | np.isin(at, after_verbs, kind="table")
        self._tokens[at] = np.where(is_kept, self._written[at], self._nothing)

    def _negate(self, at: np.ndarray) -> None:
        self._tokens[at] = self._nothing
        at = at[self._find(at, 1, 1, lambda near: self._is(near, LISTS["unless"])) < 0]
        targets = np.full(len(at), -1)
        for reach in (1, _REACH):
            for side, other in ((1, "previous"), (-1, "next")):
                is_open = (targets < 0) & ~self._is(at, LISTS[other])
                targets[is_open] = self._find(at[is_open], side, reach, self._is_word)
        # Where there is no word to negate, the next best will do: "I don't think so".
        is_open = (targets < 0) & ~self._is(at, LISTS["previous"])
        targets[is_open] = self._find(at[is_open], 1, _REACH, self._is_plain)
        # A text that says only "no" has that for its word.
        lone = at[targets < 0]
        lone = lone[self._count_in_text(lone, self._is_plain) == 0]
        self._tokens[lone] = self._written[lone]

        targets, first = np.unique(targets, return_index=True)
        at, targets = at[first][targets >= 0], targets[targets >= 0]
        self._tokens[at] = self._written[at]
        pairs, pair_of = self._pairs(np.minimum(at, targets), np.maximum(at, targets))
        self._tokens[targets] = self._add([" ".join(pair) for pair in pairs])[pair_of]
        self._tokens[at] = self._nothing

    @cached_property
    def _joints(self) -> np.ndarray:
        return self._marks & marks.JOINT

    def _where(self, kinds: int) -> np.ndarray:
        return np.flatnonzero((self._kinds & kinds) > 0)

    def _is(self, at: np.ndarray, kinds: int) -> np.ndarray:
        return (self._kinds[at] & kinds) > 0

    def _is_plain(self, at: np.ndarray) -> np.ndarray:
        return (self._kinds[at] & (WORD | STOP | _NEGATION)) == WORD

    def _is_word(self, at: np.ndarray) -> np.ndarray:
        is_word = self._is_plain(at) & ~self._is(at, LISTS["across"])
        return is_word | self._is(at, LISTS["takes"])

    def _follows_word(self, at: np.ndarray) -> np.ndarray:
        return self._is_plain(at - 1) & (self._joints[at - 1] <= marks.HYPHEN)

    def _stands_out(self, at: np.ndarray) -> np.ndarray:
        """Whether these capitals are an abbreviation's, and not those of someone who shouts."""

        def is_capital(near: np.ndarray) -> np.ndarray:
            return (self._marks[near] & marks.CAPITALS) > 0

        sides = np.stack([self._find(at, side, 1, is_capital) for side in (1, -1)])
        is_beside_small_word = ((sides >= 0) & self._is(sides, STOP) & ~self._is(at, LETTER)).any(0)
        is_shouted = (sides >= 0).all(axis=0) | is_beside_small_word
        n_lower = self._count_in_text(at, lambda all_: self._is(all_, WORD) & ~is_capital(all_))
        is_alone = self._count_in_text(at, lambda all_: self._kinds[all_] > 0) == 1
        return ((self._marks[at] & marks.INITIALS) > 0) | is_alone | ((n_lower > 0) & ~is_shouted)

    def _find(
        self, at: np.ndarray, side: int, reach: int, is_found: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The nearest such token on one side within the clause, or -1. Every text ends a clause."""
        found, searching = np.full(len(at), -1), np.arange(len(at))
        for step in range(1, reach + 1):
            near = at[searching] + side * step
            goes_on = self._joints[near - (side > 0)] != marks.END
            searching, near = searching[goes_on], near[goes_on]
            is_hit = is_found(near)
            found[searching[is_hit]] = near[is_hit]
            searching = searching[~is_hit]
        return found

    def _count_in_text(
        self, at: np.ndarray, test: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """How many tokens of each one's text pass the test."""
        bounds = self._texts.counts.indptr
        rows, row_of = np.unique(np.searchsorted(bounds, at, "right") - 1, return_inverse=True)
        lengths = bounds[rows + 1] - bounds[rows]
        starts = np.cumsum(lengths) - lengths
        places = np.repeat(bounds[rows] - starts, lengths) + np.arange(lengths.sum())
        return np.add.reduceat(test(places), starts, dtype=int)[row_of]

    def _test(self, at: np.ndarray, test: Callable[[str], bool]) -> np.ndarray:
        passes = np.zeros(len(self._forms), bool)
        passes[self._written[at]] = True
        passes[passes] = [test(self._forms[form]) for form in np.flatnonzero(passes).tolist()]
        return passes[self._written[at]]

    def _pairs(
        self, left: np.ndarray, right: np.ndarray
    ) -> tuple[list[tuple[str, str]], np.ndarray]:
        """The distinct pairs of forms at these places, and which of them each place has."""
        size = len(self._forms)
        first, second = (
            np.where(self._tokens[at] == self._nothing, self._written[at], self._tokens[at])
            for at in (left, right)
        )
        keys, pair_of = np.unique(first.astype(int) * size + second, return_inverse=True)
        return [(self._forms[k // size], self._forms[k % size]) for k in keys.tolist()], pair_of

    def _add(self, forms: list[str]) -> np.ndarray:
        self._forms += forms
        return np.arange(len(self._forms) - len(forms), len(self._forms))


def _may_be_acronym(form: str) -> bool:
    return len(form) <= _LONGEST_ACRONYM and form.isascii() and form not in ("a", "i")


def negated_word(form: str, is_negation: Callable[[str], bool]) -> str | None:
    """The "good" of "not good", "" for "no", and None for a form that negates nothing."""
    first, _, rest = form.partition(" ")
    if is_negation(first):
        return rest
    rest, _, last = form.rpartition(" ")
    return rest if rest and is_negation(last) else None
