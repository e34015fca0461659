"""Finding the footers, signatures and form labels that recur in a corpus.

To recur is not enough, since many customers write the same sentence. A line must also be written
as a signature or a notice is, and must say nothing about the rest of its texts.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import median

from scipy import special

from .mail import (
    Lines,
    MailReader,
    is_card,
    is_contact,
    is_introduced,
    is_name,
    split_label,
    words_in,
)

# In how many different texts a line must stand: any, and one that has nothing else against it.
_FEWEST_TEXTS, _MANY_TEXTS = 3, 8
_NEARLY_ALL, _FORM_SHARE = 0.8, 0.1
# The words of a message, of a notice, and of one so long that no two people would write it alike.
_MESSAGE_WORDS, _NOTICE_WORDS, _LONG_NOTICE_WORDS = 3, 15, 25
_NAME_WORDS = 4
_CHANCE = 0.001

_LONG_NUMBER = re.compile(r"\d{4,}")
_HEADING = re.compile(r"#{1,6} .{1,80}|\*\*.{1,80}\*\*|.{1,80}\?").fullmatch


def key_of(line: str) -> str:
    """All that a model keeps of a line, which may hold a person's name."""
    plain = _LONG_NUMBER.sub("0", " ".join(line.casefold().split()))
    return hashlib.blake2b(plain.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def split_field(line: str) -> tuple[str, str]:
    """As `split_label`, but a heading or a question is a label with its value on the next line."""
    label, value = split_label(line)
    return (line.strip("#* ").lower(), "") if not label and _HEADING(line) else (label, value)


class Recurrences:
    """`texts` are distinct, have several lines each, and stand for `share` of the corpus."""

    def __init__(self, texts: Sequence[Lines], share: float, mail: MailReader) -> None:
        self._texts, self._mail, self._n_all = texts, mail, len(texts) / share
        self._keys = [[line and key_of(line) for line in lines] for lines in texts]
        # A line's texts, each with the line's place there.
        places: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for row, keys in enumerate(self._keys):
            for at, key in enumerate(keys):
                if key:
                    places[key][row] = at
        self._places = {key: found for key, found in places.items() if len(found) >= _FEWEST_TEXTS}
        own = [" ".join(self._own_values(row)) for row in range(len(texts))]
        self._words = [words_in(text.lower()) for text in own]
        self._n_texts = Counter(word for words in self._words for word in set(words))
        self._plain_words = {word for text in own for word in words_in(text) if word.islower()}

    def lines(self, whole_texts: Counter[str], *, only_sure: bool) -> set[str]:
        """The keys of signatures and footers. `whole_texts` counts the texts of one line."""
        # Lines that always come together are judged together.
        blocks = defaultdict(list)
        for key, places in self._places.items():
            blocks[frozenset(places)].append(key)
        found = set()
        for rows, keys in blocks.items():
            row = min(rows)
            keys.sort(key=lambda key: self._places[key][row])
            lines = [self._texts[row][self._places[key][row]] for key in keys]
            n_alone = max(whole_texts[line] for line in lines)
            if self._is_wrapping(keys, lines, n_alone, only_sure) and not self._is_about(rows):
                found.update(keys)
        return found

    def labels(self) -> set[str]:
        """The keys of the labels that stand, several in a text, before answers that differ."""
        holders = defaultdict(set)
        for row, lines in enumerate(self._texts):
            for line in lines[:-1] + [last for last in lines[-1:] if split_field(last)[1]]:
                label = split_field(line)[0]
                if label and not self._mail.is_personal(label):
                    holders[label].add(row)
        fewest = max(_FEWEST_TEXTS, _FORM_SHARE * self._n_all)
        common = {label: rows for label, rows in holders.items() if len(rows) >= fewest}
        n_labels = Counter(row for rows in common.values() for row in rows)
        return {
            key_of(label)
            for label, rows in common.items()
            if 2 * sum(n_labels[row] > 1 for row in rows) > len(rows)
            and (label in self._mail.personal_fields or not self._is_about(rows))
        }

    def _own_values(self, row: int) -> Lines:
        pairs = zip(self._texts[row], self._keys[row], strict=True)
        own = [line for line, key in pairs if key and key not in self._places]
        return [split_label(line)[1] for line in [*own[:1], *filter(_is_prose, own[1:])]]

    def _is_wrapping(self, keys: list[str], lines: Lines, n_alone: int, only_sure: bool) -> bool:
        places, text = self._places[keys[0]], " ".join(lines)
        if 2 * n_alone > len(places) or all(split_label(line)[0] for line in lines):
            return False
        is_below = 0 not in places.values()
        is_apart = is_below and 2 * sum(self._is_apart(*at) for at in places.items()) > len(places)
        if is_below and all(map(is_card, lines)):
            is_signed = (is_apart or len(lines) > 1) and self._is_person(lines)
            if is_signed or any(map(is_contact, lines)):
                return self._are_last(keys[-1])
        messages = {tuple(self._words[row]) for row in places}
        if len(messages) < _FEWEST_TEXTS or median(map(len, messages)) < _MESSAGE_WORDS:
            return False
        n_words, is_personal = len(words_in(text)), self._mail.is_personal(text)
        is_footer = is_apart and self._are_last(keys[-1])
        if self._mail.has_footer_mark(text) and (is_footer or n_words >= _NOTICE_WORDS):
            return not is_personal
        if only_sure or n_alone or len(messages) < _MANY_TEXTS:
            return False
        is_notice = n_words >= _LONG_NOTICE_WORDS and not is_personal
        return is_notice or len(places) >= _NEARLY_ALL * self._n_all

    def _is_person(self, lines: Lines) -> bool:
        """Nobody writes a name in lower case. One such word will do if a role follows."""
        name, *rest = re.split(r", | [|–-] ", lines[0])
        if not is_name(name) or len(name.split()) > _NAME_WORDS or re.search(r"\d|:", name):
            return False
        is_proper = [word not in self._plain_words for word in words_in(name.lower())]
        return any(is_proper) if rest or lines[1:] else all(is_proper)

    def _is_apart(self, row: int, at: int) -> bool:
        """Whether a blank line or a rule stands above, and no colon introduces the line."""
        lines = self._texts[row]
        return not words_in(lines[at - 1]) and not is_introduced(lines, at)

    def _are_last(self, key: str) -> bool:
        """Whether no text goes on with words of its own after the line."""
        return not any(
            later not in self._places and _is_prose(line)
            for row, at in self._places[key].items()
            for line, later in zip(self._texts[row][at:], self._keys[row][at:], strict=True)
        )

    def _is_about(self, rows: Collection[int]) -> bool:
        """Whether these texts favour some word more than chance allows, and so share a subject."""
        inside = Counter(word for row in rows for word in set(self._words[row]))
        share = len(rows) / len(self._texts)
        chances = (
            special.bdtrc(count - 1, self._n_texts[word], share)
            for word, count in inside.items()
            if 5 * count >= len(rows)
        )
        return min(chances, default=1) * len(inside) < _CHANCE


def _is_prose(line: str) -> bool:
    return bool(words_in(line)) and not is_card(line)
