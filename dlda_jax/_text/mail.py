"""The parts of a letter that its form alone gives away: quotes, greetings and signatures."""

import re
from collections.abc import Mapping, Sequence

Lines = list[str]
Phrases = Mapping[str, Sequence[str]]

# No greeting, header or line of a signature is longer, which also bounds every pattern's work.
_SHORT_LINE = 200
_SIGNATURE_CHARACTERS, _CARD_WORDS, _CARD_LINES = 1000, 12, 8

words_in = re.compile(r"[^\W\d_]+").findall
_LINE_BREAK = re.compile(r"\r\n|[\r\n]|<br ?/?>")
_CONTACT = re.compile(r"\w@\w|https?://|www\.|\+\d[\d ()./-]{7}|\d{3}[ )./-]+\d{3,4}[ ./-]?\d{3}")
_WHEN_OR_WHO = re.compile(r"\d:\d\d|\d{4}|\d/\d|\w@\w").search
_QUOTED = re.compile(r">(?!>> |=| ?\d)").match
_LABELLED = re.compile(r"\**([^\W\d_][^:：]{0,59}?)\** ?[:：]\**(?:\s+(.*))?", re.DOTALL).fullmatch
_POSTSCRIPT = re.compile(r"p\.? ?(?:p\.? ?)?s\b", re.IGNORECASE).match


def split_lines(text: str) -> Lines:
    return [line.strip() for line in _LINE_BREAK.split(text)]


def line_below(lines: Lines, at: int) -> str:
    return next((lines[below] for below in range(at + 1, len(lines)) if lines[below]), "")


def is_introduced(lines: Lines, at: int) -> bool:
    """Whether a colon leads up to the line, as to a list."""
    return next((lines[above] for above in range(at)[::-1] if lines[above]), "").endswith(":")


def split_label(line: str) -> tuple[str, str]:
    """("name", "Ann") for "Name: Ann". The label is empty if there is none."""
    found = _LABELLED(line)
    return (found[1].lower(), found[2] or "") if found else ("", line)


def is_name(line: str) -> bool:
    """Whether the line is written as names, titles and addresses are."""
    words = words_in(line)
    if not 0 < len(words) <= _CARD_WORDS or line.endswith(("?", "!", ":")) or line[0] in "*•":
        return False
    is_sentence = line.endswith(".") and len(words[-1]) > 4
    return not is_sentence and all(word[0].isupper() for word in words[:1] + _long(words))


def is_contact(line: str) -> bool:
    """Whether the line is little but an e-mail or web address, or a phone number."""
    if len(line) > _SHORT_LINE or not _CONTACT.search(line):
        return False
    rest = " ".join(piece for piece in line.split() if not _CONTACT.search(piece))
    return len(words_in(rest)) < 2 or is_name(rest)


def is_card(line: str) -> bool:
    """Whether the line could stand on a business card."""
    return is_name(line) or is_contact(line)


def _long(words: list[str]) -> list[str]:
    return [word for word in words if len(word) > 3]


class MailReader:
    """Each method takes a text's lines, and returns those that are left."""

    def __init__(self, phrases: Phrases) -> None:
        def any_of(*kinds: str) -> str:
            listed = sorted((one for kind in kinds for one in phrases[kind]), key=len, reverse=True)
            return f"(?:{'|'.join(map(re.escape, listed))})"

        def pattern(text: str) -> re.Pattern[str]:
            return re.compile(text, re.IGNORECASE)

        closing = any_of("formal_closings", "closings")
        addressee = rf"(?:{any_of('addressees')}|(?-i:[A-ZÀ-ÞА-Я][\w'’-]*))\.?"
        greeting = any_of("greetings")
        alone = rf"{greeting}(?:[ ,/]+{addressee}){{0,4}} ?[,.!:，！。]*$"
        self._greeting = pattern(rf"{alone}|{greeting}(?: {addressee}){{0,2}}, +").match
        self._closing = pattern(rf"(?:{closing}[ ,.!，。/]*){{1,2}}(?:(?<=, )(.+))?").fullmatch
        self._inline_closing = pattern(rf"(?<=\s)(?-i:(?![a-z])){closing}, ").search
        self._is_formal = pattern(any_of("formal_closings")).match
        device = rf"{any_of('sent_from')}(?: \w+)? {any_of('devices')}\b(?: [\w-]+){{0,4}}\.?"
        self._is_device = pattern(device).fullmatch
        self._inline_device = pattern(rf" (?-i:(?=[A-Z])){device}$").search
        self._has_wrote = pattern(rf"{any_of('wrote')}.*[:：]$").search
        self._is_original = pattern(rf"[-_=#* ]{{2,}}{any_of('original')}[-_=#* ]*").fullmatch
        self._is_forward = pattern(rf"[- ]*{any_of('forwarded')}[-: ]*").fullmatch
        self._senders, self._subjects = set(phrases["senders"]), set(phrases["subjects"])
        self._headers = {*phrases["headers"], *self._senders, *self._subjects}
        self._first_person = set(phrases["first_person"])
        ends = {one[-3:].rjust(3) for one in (*phrases["formal_closings"], *phrases["closings"])}
        self._may_close = re.compile(
            f", (?![a-z])(?<=(?i:{'|'.join(map(re.escape, ends))}), )"
        ).search
        self._starts = {one[:2] for one in phrases["greetings"]}
        self.personal_fields = set(phrases["personal_fields"])
        self.has_footer_mark = pattern(rf"\b{any_of('footer_marks')}").search

    def is_personal(self, line: str) -> bool:
        return not self._first_person.isdisjoint(words_in(line.lower()))

    def may_be_letter(self, line: str) -> bool:
        """A quick test of a single line, in which a comma follows any greeting or closing."""
        may_greet = line[:2].lower() in self._starts and bool(self._greeting(line[:_SHORT_LINE]))
        return may_greet or bool(self._may_close(line))

    def without_quotes(self, lines: Lines) -> Lines:
        """An earlier message goes. A forwarded one is the subject, and loses only its headers."""
        kept: Lines = []
        at, is_new = 0, True
        while at < len(lines):
            line, n_headers = lines[at], self._count_headers(lines, at)
            if n_headers and not is_new:
                break
            if n_headers:
                fields = map(split_label, lines[at : at + n_headers])
                kept += [value for label, value in fields if label in self._subjects]
            elif len(line) > _SHORT_LINE:
                kept += [] if _QUOTED(line) else [line]
            elif self._is_original(line):
                break
            elif n_headers := self._count_attribution(lines, at):
                if not _QUOTED(line_below(lines, at + n_headers - 1)):
                    break
            elif not (_QUOTED(line) or self._is_forward(line)):
                kept.append(line)
            is_new = bool(self._is_forward(line[:_SHORT_LINE])) if line else is_new
            at += n_headers or 1
        return kept

    def without_greeting(self, lines: Lines) -> Lines:
        found = self._greeting(lines[0][:_SHORT_LINE])
        return [lines[0][found.end() :], *lines[1:]] if found else lines

    def without_signature(self, lines: Lines) -> Lines:
        lines = [line for line in lines if len(line) > _SHORT_LINE or not self._is_device(line)]
        for at in range(1, len(lines)):
            if self._opens_signature(lines, at):
                return lines[:at] + self._afterthoughts(lines[at + 1 :])
        return [*lines[:-1], self._without_inline_signature(lines[-1])] if lines else lines

    def _count_headers(self, lines: Lines, start: int) -> int:
        labels = []
        for line in lines[start : start + _CARD_LINES]:
            if (label := split_label(line)[0]) not in self._headers:
                break
            labels.append(label)
        # "From: Paris", "To: Rome" and a date are a journey.
        has_subject = not self._subjects.isdisjoint(labels)
        is_mail = len(labels) > 1 and labels[0] in self._senders
        return len(labels) if is_mail and (has_subject or "@" in lines[start]) else 0

    def _count_attribution(self, lines: Lines, start: int) -> int:
        """The lines of "On 3 May 2024, Ann wrote:", which a mail program may have wrapped."""
        if not _WHEN_OR_WHO(lines[start]) or self.is_personal(lines[start]):
            return 0
        for n_lines in (1, 2):
            line = " ".join(lines[start : start + n_lines])
            if line.endswith((":", "：")) and len(line) <= _SHORT_LINE:
                following = line_below(lines, start + n_lines - 1)
                if self._has_wrote(line) or (n_lines == 1 and _QUOTED(following)):
                    return n_lines
            if lines[start].endswith((".", "?", "!")):
                break
        return 0

    def _opens_signature(self, lines: Lines, at: int) -> bool:
        line = lines[at]
        if not line or len(line) > _SHORT_LINE:
            return False
        closing = self._closing(line)
        if line == "--" or (closing and (not closing[1] or is_name(closing[1]))):
            following = line_below(lines, at)
            is_short = len(words_in(following)) <= (3 if line.endswith(",") else 1)
            return is_short or is_card(following) or bool(self._is_formal(line))
        # Without a closing, a last paragraph must be a name, and then a role or a contact.
        if lines[at - 1] or not is_name(line) or not 2 <= len(line.split()) <= 3:
            return False
        rest = [*filter(None, lines[at + 1 : at + _CARD_LINES + 2])]
        is_list = is_introduced(lines, at)
        if is_list or not 0 < len(rest) <= _CARD_LINES or not line.replace(" ", "").isalpha():
            return False
        has_role = len(rest[0].split()) > 2 and re.search(r", | \| | at ", rest[0])
        return all(map(is_card, rest)) and bool(has_role or any(map(is_contact, rest)))

    def _afterthoughts(self, lines: Lines) -> Lines:
        """What the writer added below a signature."""
        kept, is_postscript = [], False
        for line in lines:
            is_postscript = bool(line and (is_postscript or _POSTSCRIPT(line)))
            is_own = self.is_personal(line) and not (is_card(line) or self.has_footer_mark(line))
            if is_postscript or is_own:
                kept.append(line)
        return kept

    def _without_inline_signature(self, line: str) -> str:
        start = max(len(line) - _SIGNATURE_CHARACTERS, 0)
        if "Sent from" in line and (found := self._inline_device(line, start)):
            line = line[: found.start()]
        if not (found := self._may_close(line, start) and self._inline_closing(line, start)):
            return line
        before, after = line[: found.start()].rstrip(), line[found.end() :]
        if self._is_formal(found[0]):
            is_signed = is_name(after.partition(" ")[0].rstrip(".")) and not self.is_personal(after)
        else:
            is_signed = not before.rpartition(" ")[2].istitle() or before.endswith((".", "?", "!"))
            is_signed = is_signed and is_card(after)
        return before if is_signed else line
