"""Models and checkpoints of the first release need its tokens and counts.

first_rules.json is what `observe(Tokenizer)` gave at commit 41ab6ab.
"""

import json
import pickle
from functools import partial
from pathlib import Path

from dlda_jax._text.tokenizer import Tokenizer
from dlda_jax._text.vectorizer import Vocabulary, choose_vocabulary, count_forms

TEXTS = [
    "Why is there an error 404 in my car? It is not 404 of them 🍔🍟 ❤️ 1️⃣",
    "Je ne vois pas le son de la voiture, car il est dans un garage",
    "FIRIN fırın İzmir ΆΛΦΑ ёлка ＦＩＬＥ fi\u00adle Acme™ " + "x" * 60,
    "배송이 늦어요 배송은 配送が遅れています 机器学习 กินข้าว コーヒー",
    "Www.x.org/a and http://y.org Www.z.org jo@x.org @Jo #ClimateChange C++ c# mod_rewrite",
    "Www.x.org/a <p class='x y'>caf&eacute;&nbsp;tea</p> studies studying",
    "No puedo usar mi cuenta, y el trabajo de la casa es para los que no lo tienen",
    ("New York", "北京大学", "Fig!", "⚽", "the"),
]
TOKENIZERS = [{}, {"keep_urls": True, "keep_mentions": True, "hashtags": "keep"}]
VOCABULARIES = [
    {},
    {"language": "turkish"},
    {"language": "korean", "min_texts": 2},
    {"stop_words": ["The", "fırın"], "stem": False},
]


def observe(make_tokenizer):
    seen = [[" ".join(make_tokenizer(**kw)(text)) for text in TEXTS] for kw in TOKENIZERS]
    forms = count_forms(TEXTS, make_tokenizer())
    for options in VOCABULARIES:
        vocabulary = choose_vocabulary(forms, 6, **options)
        rows = vocabulary.count(forms).toarray()
        seen.append(
            [
                " ".join(vocabulary.words),
                " ".join(vocabulary.stems),
                len(vocabulary.stop_words),
                *("".join(map(str, row)) for row in rows),
            ]
        )
    return seen


def test_the_first_rules_give_the_recorded_tokens_and_counts():
    recorded = json.loads(Path(__file__).with_name("first_rules.json").read_text(encoding="utf-8"))
    assert observe(partial(Tokenizer, rules=1)) == recorded
    assert all(new != old for new, old in zip(observe(Tokenizer), recorded, strict=True))


def test_a_stored_vocabulary_without_a_version_has_the_first_rules():
    forms = count_forms(TEXTS, Tokenizer(rules=1))
    vocabulary = choose_vocabulary(forms, 6, language="korean")
    names = ("words", "stems", "stop_words", "stem_language")
    pickled = object.__new__(Vocabulary)
    vars(pickled).update({name: getattr(vocabulary, name) for name in names})
    saved = Vocabulary.from_dict({name: vocabulary.to_dict()[name] for name in names})
    for old in (saved, pickle.loads(pickle.dumps(pickled))):
        assert old.rules == 1
        assert (old.count(forms) != vocabulary.count(forms)).nnz == 0
