import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlda_jax._text.language import LANGUAGES
from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import Vocabulary, choose_vocabulary, count_forms

# "It works" or "it is good", and its denial, with the word that must then be counted.
DENIALS = {
    "arabic": ("التطبيق يعمل", "التطبيق لا يعمل", "لا يعمل"),
    "bulgarian": ("картата работи", "картата не работи", "не работи"),
    "catalan": ("és bo", "no és bo", "no bo"),
    "chinese": ("很好", "不好", "不好"),
    "czech": ("je to dobré", "není to moc dobré", "není dobré"),
    "danish": ("appen virker", "appen virker ikke", "virker ikke"),
    "dutch": ("het is goed", "het is niet goed", "niet goed"),
    "english": ("it arrived", "it never arrived", "never arrived"),
    "finnish": ("on hyvä", "ei ole hyvä", "ei hyvä"),
    "french": ("c'est bon", "ce n'est pas bon", "pas bon"),
    "german": ("App funktioniert", "App funktioniert leider nicht", "funktioniert nicht"),
    "greek": ("είναι καλό", "δεν είναι καλό", "δεν καλό"),
    "gujarati": ("સારું છે", "સારું નથી", "સારું નથી"),
    "hebrew": ("זה עובד", "זה לא עובד", "לא עובד"),
    "hindi": ("अच्छा है", "अच्छा नहीं है", "अच्छा नहीं"),
    "hungarian": ("ez jó", "ez nem jó", "nem jó"),
    "indonesian": ("sangat bagus", "tidak bagus", "tidak bagus"),
    "italian": ("funziona", "non funziona più", "non funziona"),
    "japanese": ("届きました", "届きません", "せん"),
    "korean": ("좋아요", "안 좋아요", "안 좋아요"),
    "malaysian": ("ini baik", "ini tidak baik", "tidak baik"),
    "norwegian": ("det er bra", "det er ikke bra", "ikke bra"),
    "persian": ("خوب است", "خوب نیست", "خوب نیست"),
    "polish": ("to działa", "to nie działa", "nie działa"),
    "portuguese": ("é bom", "não é bom", "não bom"),
    "romanian": ("este bun", "nu este bun", "nu bun"),
    "russian": ("это работает", "это не работает", "не работает"),
    "slovak": ("je to dobré", "nie je to dobré", "nie dobré"),
    "spanish": ("me gusta", "no me gusta", "no gusta"),
    "swedish": ("den fungerar", "den fungerar inte", "fungerar inte"),
    "turkish": ("çok güzel", "hiç güzel değil", "güzel değil"),
    "ukrainian": ("це працює", "це не працює", "не працює"),
    "vietnamese": ("rất tốt", "không tốt", "không tốt"),
}


def read(texts, **options):
    """Each text's counted words."""
    forms = count_forms(texts, Tokenizer())
    vocabulary = Vocabulary.from_dict(choose_vocabulary(forms, len(texts), **options).to_dict())
    return [set(vocabulary.words[row > 0].tolist()) for row in vocabulary.count(forms).toarray()]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_denial_has_a_word_of_its_own(language):
    *texts, word = DENIALS[language]
    claim, denial = read(texts, language=language)
    assert word in denial - claim
    assert claim - denial or language == "japanese"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It isn't really very good", "not good|really"),
        ("I can’t pay and it won't load", "not pay|not load"),
        ("No, a refund", "refund"),
        ("not only fast but cheap", "fast|cheap"),
        ("No.", "no"),
        ("coffee without sugar", "coffee|without sugar"),
        ("turn on the lights on the porch", "turn|on|lights|porch"),
        ("turn the lights off", "turn|lights|off"),
        ("lights on", "lights|on"),
        ("a book on birds", "book|birds"),
        ("The IT desk told us that it is late", "IT|desk|told|late"),
        ("WHO advice for the US", "WHO|advice|US"),
        ("WHO BROKE IT", "broke"),
        ("late and I AM SO angry", "late|angry"),
        ("U.S. WHEAT, e.g. durum", "US|wheat|durum"),
        ("IT", "IT"),
        ("R or C for vitamin d, and John's", "R|C|vitamin|D|john"),
        ("Windows 7 on 2 of them", "windows|7"),
        ("firmware 2.4.1 on the X-5", "firmware|2.4.1|x-5"),
        ("a real-time clock", "real|time|clock"),
    ],
)
def test_counted_words(text, words):
    assert read([text, text, "fig"], language="english")[0] == set(words.split("|"))


@pytest.mark.parametrize(
    "texts",
    [
        ["wi-fi", "WiFi", "Wi‑Fi"],
        ["e-mails", "email"],
        ["X-5", "x5"],
        ["v2.4", "2.4"],
        ["re-install", "reinstalled", "reinstall"],
        ["log-in", "login"],
        ["top-up", "top up", "top up"],
        ["didn't arrive", "never arrived", "hasnt arrived", ("not", "arriving")],
        ["the U.S.", "the US"],
    ],
)
def test_spellings_of_one_word_count_alike(texts):
    first, *others = read(texts)
    assert first
    assert all(other == first for other in others)


def test_a_compound_stays_open_where_most_write_it_so():
    assert read(["top-up", "top up", "top up", "topup"])[0] == {"top"}


def test_extra_stop_words_go_in_every_context():
    texts = ["no acme for the IT desk", "not late"]
    assert read(texts, extra_stop_words=["acme", "it", "not"]) == [{"desk"}, {"late"}]


def test_a_list_of_ones_own_leaves_the_words_apart():
    assert read(["the app isn't on"], stop_words=["the"]) == [{"app", "is", "not", "on"}]


def test_a_negation_of_one_language_is_none_in_another():
    english = ["there is no card in the box", "it is the card that we have"] * 2
    portuguese = ["eu estou no banco com uma amiga", "ela está em casa com os pais"] * 2
    found = read(english + portuguese)
    assert "no card" in found[0]
    assert "banco" in found[4]


PARTS = [*"-.,'7C", " ", " ", " ", "not", "IT", "on", "turn", "fig", "wi", "fi", "不", "好"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), max_size=6))
def test_a_texts_counts_ignore_its_neighbours(texts):
    forms = count_forms([*texts, "fig"], Tokenizer())
    vocabulary = choose_vocabulary(forms, len(texts) + 1)
    for at, row in enumerate(vocabulary.count(forms).toarray()[:-1]):
        for alone in (count_forms([texts[at]], Tokenizer()), forms.rows(np.array([at]))):
            assert vocabulary.count(alone).toarray()[0].tolist() == row.tolist()
