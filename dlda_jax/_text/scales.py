"""The order of answers that form a scale, such as "disagree", "neutral" and "agree"."""

import re
from collections.abc import Iterable, Sequence

# Each scale rises from left to right. Answers of one rank are divided by "|".
_SCALES = (
    "never, almost never|hardly ever|very rarely, rarely|seldom, occasionally, sometimes, "
    "about half the time, often|frequently, very often|usually|most of the time, almost always, "
    "always|all the time|all of the time",
    "never, less often, yearly|annually, quarterly, monthly, weekly, daily",
    "terrible|awful, very poor|very bad, poor|bad, below average, fair, average|ok|okay|neutral, "
    "above average, good, very good, excellent|outstanding",
    "not at all|none, not very|slightly|a little|mild, somewhat|some, moderately|moderate, "
    "quite|fairly|quite a bit, very|a lot|very much|severe, extremely|completely|a great deal",
    "very low, low, medium|moderate|average, high, very high",
    "definitely not, probably not, no, maybe|might or might not, yes, probably|probably yes, "
    "definitely|definitely yes",
    "nie, selten, manchmal|gelegentlich, oft|häufig, sehr oft|meistens, immer",
    "stimme überhaupt nicht zu|stimme gar nicht zu, stimme nicht zu, stimme eher nicht zu, "
    "teils teils|neutral|weder noch, stimme eher zu, stimme zu, "
    "stimme voll zu|stimme voll und ganz zu",
    "jamais, rarement, parfois, souvent, toujours",
    "pas du tout d accord, pas d accord, plutôt pas d accord, neutre, plutôt d accord, d accord, "
    "tout à fait d accord",
    "nunca, casi nunca|raramente, a veces, a menudo, casi siempre, siempre",
    "totalmente en desacuerdo|muy en desacuerdo, en desacuerdo, "
    "neutral|ni de acuerdo ni en desacuerdo, de acuerdo, totalmente de acuerdo|muy de acuerdo",
)
_RANKS = [
    {answer: rank for rank, same in enumerate(scale.split(", ")) for answer in same.split("|")}
    for scale in _SCALES
]
# Scales with two poles: a strength, and a word or its opposite.
_POLES = {
    **{word: "dis" + word for word in ("agree", "satisfied", "approve", "like")},
    **{word: "un" + word for word in ("likely", "important", "happy", "comfortable", "helpful")},
    **{"good": "bad", "easy": "difficult", "better": "worse", "positive": "negative"},
    **{"support": "oppose", "true": "false"},
}
_STRENGTHS = {
    **dict.fromkeys(("slightly", "a little"), 1),
    **dict.fromkeys(("somewhat", "tend to", "rather", "fairly", "mostly", "moderately"), 2),
    "": 3,
    **dict.fromkeys(("strongly", "very", "much"), 4),
    **dict.fromkeys(("extremely", "completely", "totally"), 5),
}
_MIDDLE = re.compile(r"neither .*|neutral|undecided|(?:about )?the same|no change")
_OFF_SCALE = re.compile(
    r"(?:i )?(?:don t|do not) know|not sure|unsure|no opinion|not applicable|n a|other|refused"
    r"|prefer not to (?:say|answer)"
)
_AMOUNT = re.compile(
    r"(?:(?P<below><|under |less than |up to )|>|over |more than )?\W*?(?P<number>-?\d[\d,]*\.?\d*)"
)


def scale_order(answers: Iterable[str]) -> list[str] | None:
    """The answers from low to high, then those such as "don't know"; None if they are no scale."""
    words = {answer: _words(answer) for answer in answers}
    last = sorted(filter(is_off_scale, words))
    words = {answer: text for answer, text in words.items() if answer not in last}
    texts = list(words.values())
    # "Not at all important" and "very important" differ only in how they begin.
    shared = {text.rpartition(" ")[2] for text in texts}
    starts = [text.rpartition(" ")[0] if len(shared) == 1 else text for text in texts]
    readings: list[Sequence[float | None]] = [
        [_amount(answer) for answer in words],
        *([_pole_rank(text, *poles) for text in texts] for poles in _POLES.items()),
        *([ranks.get(start) for start in starts] for ranks in _RANKS),
    ]
    for ranks in readings:
        if len(ranks) > 1 and None not in ranks:
            return [answer for _, answer in sorted(zip(ranks, words, strict=True))] + last
    return None


def is_off_scale(answer: str) -> bool:
    """Whether it is one such as "don't know", which has no place in an order."""
    return bool(_OFF_SCALE.fullmatch(_words(answer)))


def _words(answer: str) -> str:
    return " ".join(re.findall(r"\w+", answer.casefold()))


def _amount(answer: str) -> float | None:
    """Where "3 - Neutral", "18-24" or "under $20,000" begins."""
    found = _AMOUNT.match(answer.strip().casefold())
    return found and float(found["number"].replace(",", "")) - 1e-6 * bool(found["below"])


def _pole_rank(text: str, high: str, low: str) -> float | None:
    if _MIDDLE.fullmatch(text):
        return 0
    for sign, pole in ((-1, low), (-1, f"not {high}"), (-1, f"do not {high}"), (1, high)):
        strength, n_found = re.subn(rf"(?:^i )?\b{pole}\b", "", text)
        if n_found and strength.strip() in _STRENGTHS:
            return sign * _STRENGTHS[strength.strip()]
    return None
