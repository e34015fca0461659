import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlda_jax import TextClusterer, load, save
from dlda_jax._text.wrapping import find_wrapping, unwrap

SUBJECTS = [
    ["refund", "receipt", "billing", "charge", "invoice", "payment"],
    ["password", "locked", "username", "session", "token", "login"],
    ["parcel", "warehouse", "tracking", "courier", "customs", "delivery"],
]
RNG = np.random.default_rng(0)
BODIES = [" ".join(RNG.choice(SUBJECTS[row % 3], 4, replace=False)) for row in range(120)]
CARDS = [
    "Ann Lee\nBuyer, Northfield Joinery",
    "Bob Okoro\nHarbour Dental Clinic",
    "Cy Young\nWillow Estate Trust\n12 High Street",
    "Di Fox\n+44 20 7946 0958",
]
NOTICE = (
    "The contents are meant for the addressee alone and may be privileged.\n"
    "Any use by others is forbidden, and no liability is accepted for viruses."
)
MESSAGE = "My card was declined."


def messages(texts):
    return unwrap(texts, find_wrapping(texts)).texts


@pytest.mark.parametrize(
    "text",
    [
        "{}\n\nKind regards,\nAnn Lee\nBuyer, Northfield Joinery\n\n" + NOTICE,
        "Hi team,\r\n\r\n{}\r\nThanks,\r\nann",
        "Dear Sir or Madam,<br>{}<br/>Yours faithfully<br>A. Lee",
        "Sehr geehrte Damen und Herren,\n{}\n\nMit freundlichen Grüßen\nAnn Lee",
        "{}\nThanks, Ann",
        "{}\nBest regards\nthe team at the front desk",
        "{}\n-- \nAnn Lee\nthe joinery that cares",
        "{}\n\nAnn Lee\nann@example.com",
        "{}\n\nSent from my iPhone",
        "Hello, {} Best wishes, Ann Lee Buyer, Northfield Joinery",
        "{} Sent from my Samsung Galaxy",
        "{}\n\nOn Mon, 3 May 2021 at 09:14, Help <help@example.com>\nwrote:\n> Your parcel\n> left",
        "Am 03.05.2021 um 09:14 schrieb Bob:\n> Ihr Paket\n\n{}",
        "{}\n\nOn 3 May 2021, Bob wrote:\nYour parcel left",
        "{}\n-----Original Message-----\nYour parcel left",
        "{}\n\nFrom: Help\nSent: Monday\nTo: Ann\nSubject: Parcel\n\nYour parcel left",
        "---- Forwarded message ----\nFrom: Ann <ann@example.com>\nDate: Monday\n\n{}",
    ],
)
def test_one_letter_alone_loses_its_wrapping(text):
    assert messages([text.format(MESSAGE)]) == [MESSAGE]


@pytest.mark.parametrize(
    "text",
    [
        "Thanks",
        "Kind regards,\n",
        "> only\n> a quote",
        "Hi my card broke\nand the app too",
        "Hello Kitty case cracked, again",
        "The parcel came.\nThanks\nBut the box was wet and torn.",
        "Which is the\nbest\nplan for a family of four?",
        "These crash:\n\nGoogle Chrome\nMicrosoft Edge, Mozilla Firefox",
        "Two faults\n- login\n- export",
        "Lost my ticket\nFrom: Paris\nTo: Rome\nDate: 3 May",
        "It fails\n>>> import jax\nImportError",
        "On 3 May 2021 I wrote:\nplease close the account",
        "The money was\nsent from my account",
        "No thanks, Google",
        "Which tool?\nBest Ajax Tree View",
        "With regards, fees are too high",
        ("Thanks,", "Ann"),
    ],
)
def test_what_only_looks_like_wrapping_stays(text):
    assert messages([text]) == [text]


def test_what_the_writer_adds_below_a_signature_stays():
    text = f"{MESSAGE}\nRegards,\nAnn\n\nPS: the app crashes\n\nAlso I moved house."
    assert messages([text]) == [f"{MESSAGE}\nPS: the app crashes\nAlso I moved house."]


@pytest.mark.parametrize(
    "forms",
    [
        [f"{{}}\n\n{card}" for card in CARDS],
        ["{}", "{}\n" + NOTICE],
        ["{}", "{}\n\nPlease think of the trees before printing."],
        ["{}\nTicket opened on the web"],
        ["{}", "CAUTION: " + NOTICE + "\nHi,\n{}"],
        [f"Name: {name}\nPhone: 5550{len(name)}\nMessage: {{}}" for name in ("Ann Lee", "Bo Wu")],
        [f"**Name**\n{name}\n\n**Problem**\n{{}}" for name in ("Ann Lee", "Bo Wu")],
        ["### What happened?\n{}\n### Anything else?\n-"],
    ],
)
def test_what_recurs_round_the_messages_is_learned(forms):
    texts = [forms[row % len(forms)].format(body) for row, body in enumerate(BODIES)]
    assert [text.strip("\n-") for text in messages(texts)] == BODIES
    assert find_wrapping(texts) == find_wrapping(texts[::-1])


SENTENCES = ["The app keeps crashing when the camera is opened.", "Password Reset", "Error 404"]


@pytest.mark.parametrize(
    "texts",
    [
        ["Too expensive", "Too slow\nToo expensive", "Ugly\n\nToo expensive"] * 20,
        [f"turn {how} the lights\nin room {room}" for how in ("on", "off") for room in range(30)],
        [f"Order {row} of Monday\n\n{SENTENCES[row % 2 * 2]}" for row in range(60)],
        [f"{body}\n\n{SENTENCES[row % 3]}" for row, body in enumerate(BODIES)],
        [f"{SENTENCES[row % 2]}\n{body}" for row, body in enumerate(BODIES)],
        [body + "\n\nI want all of my money back now." * (r % 2) for r, body in enumerate(BODIES)],
        [f"{body}\n\n{SENTENCES[0]}" for body in BODIES[:40]] + BODIES + SENTENCES,
        [body + f"\n\n{SENTENCES[0]}" * (row % 2) for row, body in enumerate(BODIES)],
        [f"{('Bug', 'Idea')[row % 2]}: {body}\n{row}" for row, body in enumerate(BODIES)],
    ],
)
def test_content_that_recurs_stays(texts):
    assert messages(texts) == texts


PARTS = ["Hi", "Thanks,", "--", "> ", "From: a@b", "To: c", "Ann Lee", "\n", "\n", ", ", "\ud800"]


@settings(derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PARTS)).map("".join), max_size=8))
def test_no_text_is_emptied(texts):
    assert [bool(text.strip()) for text in messages(texts)] == [bool(t.strip()) for t in texts]


def test_signed_texts_cluster_by_subject_and_the_model_keeps_no_name(tmp_path):
    closings = ["Kind regards,\n", "", "Cheers,\n", ""]
    texts = [f"{body}\n\n{closings[row % 4]}{CARDS[row % 4]}" for row, body in enumerate(BODIES)]
    seen = []

    def encoder(batch):
        seen.extend(batch)
        return [[sum(word in text for word in words) for words in SUBJECTS] for text in batch]

    model = TextClusterer(3, encoder=encoder, random_state=0).fit(texts)
    assert model.labels_.tolist() == model.labels_[:3].tolist() * 40
    assert len(set(model.labels_)) == 3
    assert "signatures in 90 texts, recurring footers in 30 texts" in str(model.summary().notes)

    save(model, tmp_path / "model.npz")
    with zipfile.ZipFile(tmp_path / "model.npz") as archive:
        assert b"okoro" not in archive.read("header.npy").lower()
    loaded = load(tmp_path / "model.npz").set_params(encoder=encoder)
    new = [texts[1], f"{BODIES[2]}\n\nBest,\nEve Moss\nRefund Desk"]
    np.testing.assert_array_equal(loaded.transform(new), model.transform(BODIES[1:3]))

    loaded.partial_fit([f"{body}\n\nFay Quill\nOrchard Press" for body in BODIES[:30]])
    assert loaded.vocabulary_.tolist() == model.vocabulary_.tolist()
    assert loaded.encode([f"{BODIES[0]}\n\nFay Quill\nOrchard Press"]) is not None
    assert set(seen) <= set(BODIES)
