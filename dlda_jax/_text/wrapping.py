"""What a mail program or a form wraps round a message, which is not its subject."""

import heapq
import tomllib
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import NamedTuple, Self

from .._wording import counted
from .mail import Lines, MailReader, is_card, split_lines, words_in
from .recurring import Recurrences, key_of, split_field
from .texts import Text

_SAMPLE_SIZE, _BATCH_TEXTS = 10_000, 128
_LINE_BREAKS = ("\n", "<br")
_QUOTES, _GREETINGS, _SIGNATURES = "quoted mail", "greetings", "signatures"
_FOOTERS, _LABELS = "recurring footers", "form labels"


@dataclass(frozen=True, kw_only=True)
class Wrapping:
    """The field names are part of the file format.

    `phrases` are those of mail_phrases.toml. `lines` and `labels` are what recurred, as hashes.
    """

    phrases: dict[str, list[str]]
    lines: list[str]
    labels: list[str]

    def extended(self, texts: Sequence[Text], *, only_sure: bool = True) -> Self:
        """With what recurs in `texts`, whatever their order.

        A batch may be all on one subject, so by default a line's recurrence alone is not trusted.
        """
        letters = [str(texts[row]) for row in set().union(*_rows_with(texts, _LINE_BREAKS))]
        if not letters:
            return self
        peeler = _Peeler(self)
        sample = heapq.nsmallest(_SAMPLE_SIZE, set(letters), key=_lot)
        bodies = sorted({tuple(peeler.peel(text, set())) for text in sample})
        several = [list(body) for body in bodies if len(body) > 1]
        if not several:
            return self
        share = len(several) / len(bodies) * len(letters) / len(texts)
        found = Recurrences(several, share, peeler.mail)
        whole_texts = Counter(text for text in texts if isinstance(text, str))
        whole_texts.update(body[0] for body in bodies if len(body) == 1)
        lines = found.lines(whole_texts, only_sure=only_sure)
        return replace(
            self,
            lines=sorted({*self.lines, *lines}),
            labels=sorted({*self.labels, *found.labels()}),
        )


class Unwrapped(NamedTuple):
    """The messages, and a note on what was set aside, if anything was. It quotes no text."""

    texts: list[Text]
    notes: tuple[str, ...]


def find_wrapping(texts: Sequence[Text]) -> Wrapping:
    source = resources.files(__package__).joinpath("mail_phrases.toml").read_text(encoding="utf-8")
    phrases = {
        kind: [phrase.strip() for phrase in listed.split(",")]
        for kind, listed in tomllib.loads(source).items()
    }
    return Wrapping(phrases=phrases, lines=[], labels=[]).extended(texts, only_sure=False)


def unwrap(texts: list[Text], wrapping: Wrapping | None) -> Unwrapped:
    """Each text on its own. One that is nothing but wrapping keeps some of it."""
    if wrapping is None:
        return Unwrapped(texts, ())
    peeler, messages, n_texts = _Peeler(wrapping), list(texts), Counter[str]()
    commas, *others = _rows_with(texts, [",", "Sent from", *_LINE_BREAKS])
    rows = {row for row in commas if peeler.mail.may_be_letter(str(texts[row]))}
    for row in rows.union(*others):
        kinds: set[str] = set()
        lines = peeler.peel(str(texts[row]), kinds)
        if kinds:
            messages[row] = "\n".join(lines)
            n_texts.update(kinds)
    parts = [
        f"{kind} in {counted(n_texts[kind], 'text')}"
        for kind in (_SIGNATURES, _QUOTES, _GREETINGS, _FOOTERS, _LABELS)
        if n_texts[kind]
    ]
    note = f"Set aside as no part of the message: {', '.join(parts)}."
    return Unwrapped(messages, (note,) if parts else ())


class _Peeler:
    def __init__(self, wrapping: Wrapping) -> None:
        self.mail = _mail_reader(tuple((k, tuple(v)) for k, v in wrapping.phrases.items()))
        self._lines, self._labels = set(wrapping.lines), set(wrapping.labels)
        self._ends: list[tuple[str, Callable[[Lines], Lines]]] = [
            (_GREETINGS, self.mail.without_greeting),
            (_SIGNATURES, self.mail.without_signature),
        ]
        self._steps = [(_QUOTES, self.mail.without_quotes), *self._ends]
        if self._lines or self._labels:
            # These may hide a greeting or a signature.
            learned = [(_LABELS, self._without_labels), (_FOOTERS, self._without_lines)]
            self._steps += [*learned, *self._ends]

    def peel(self, text: str, kinds: set[str]) -> Lines:
        """The message's lines. What was taken off is added to `kinds`."""
        lines = _trimmed(split_lines(text))
        for kind, step in self._steps if len(lines) > 1 else self._ends:
            left = step(lines) if lines else lines
            if left != lines and any(map(_says_something, left)):
                lines = _trimmed(left)
                kinds.add(kind)
        return lines

    def _without_lines(self, lines: Lines) -> Lines:
        kept, is_dropping = [], False
        for at, line in enumerate(lines):
            # The rest of a signature goes with its known line.
            goes_on = is_dropping and at > 1 and is_card(line)
            is_dropping = goes_on or key_of(line) in self._lines
            if not is_dropping:
                kept.append(line)
        return kept

    def _without_labels(self, lines: Lines) -> Lines:
        kept, is_awaited = [], False
        for line in lines:
            label, value = split_field(line)
            if label and key_of(label) in self._labels:
                is_personal = label in self.mail.personal_fields
                kept += [] if is_personal else [value]
                # A personal field's value may stand on the next line.
                is_awaited = is_personal and not value
            elif is_awaited and is_card(line):
                is_awaited = False
            else:
                kept.append(line)
        return kept


@cache
def _mail_reader(phrases: tuple[tuple[str, tuple[str, ...]], ...]) -> MailReader:
    return MailReader(dict(phrases))


def _rows_with(texts: Sequence[Text], marks: Sequence[str]) -> list[list[int]]:
    """The rows that hold each mark. Searching a batch at once makes a million titles cheap."""
    found: list[list[int]] = [[] for _ in marks]
    for start in range(0, len(texts), _BATCH_TEXTS):
        batch: Sequence = texts[start : start + _BATCH_TEXTS]
        try:
            joined = "".join(batch)
        except TypeError:  # Lists of tokens are left as they are.
            batch = [text if isinstance(text, str) else "" for text in batch]
            joined = "".join(batch)
        for mark, rows in zip(marks, found, strict=True):
            # One character is found much faster than several.
            if joined.find(mark, joined.find(mark[0]), joined.rfind(mark[0]) + len(mark)) >= 0:
                rows += [row for row, text in enumerate(batch, start) if mark in text]
    return found


def _says_something(line: str) -> bool:
    return bool(words_in(line)) or not line.isascii()


def _trimmed(lines: Lines) -> Lines:
    filled = [at for at, line in enumerate(lines) if line]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _lot(text: str) -> tuple[int, str]:
    return zlib.crc32(text.encode("utf-8", "surrogatepass")), text
