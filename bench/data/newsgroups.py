"""A pair of short and long texts from the posts of 20 Newsgroups."""

import re
from collections.abc import Sequence

import numpy as np

from ..common import TextSet

_SUBJECT = re.compile(r"^Subject:[ \t]*(?:re:[ \t]*)*(.*)$", re.IGNORECASE | re.MULTILINE)
_FEWEST_BODY_WORDS = 50


def split_threads(posts: Sequence[str], bodies: Sequence[str], groups: Sequence[int]) -> TextSet:
    """Half of the threads give their subject as a short text, the others their posts' bodies."""
    threads: dict[str, list[int]] = {}
    subjects = [match[1].strip() if (match := _SUBJECT.search(post)) else "" for post in posts]
    for row, subject in enumerate(subjects):
        if subject:
            threads.setdefault(subject.lower(), []).append(row)
    ordered = [threads[subject] for subject in sorted(threads)]
    shuffled = [ordered[index] for index in np.random.default_rng(0).permutation(len(ordered))]
    shuffled.sort(key=lambda rows: groups[rows[0]])
    short = [rows[0] for rows in shuffled[::2]]
    long = [bodies[row] for rows in shuffled[1::2] for row in rows]
    return TextSet(
        [subjects[row] for row in short],
        np.array([groups[row] for row in short]),
        [body for body in long if len(body.split()) >= _FEWEST_BODY_WORDS],
    )
