"""Models and checkpoints of older formats need the tokens and counts of their releases.

rules_of_1.json and rules_of_2.json are what `observe` gave at commits 41ab6ab and 9194ca9.
"""

import hashlib
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pytest

from dlda_jax._storage.archive import FORMAT_VERSION
from dlda_jax._storage.migrations.words import resumption, upgrade_vocabulary, word_rules
from dlda_jax._text.language import LANGUAGES, function_words
from dlda_jax._text.rules import RULES, WordRules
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
MORE_TEXTS = [
    "IT can't turn the wi-fi off, and won't in the U.S. with firmware 2.4 or X-5 on Windows 7",
    "Hi team,\nit never arrived. 不好 届きません\n\nKind regards,\nAnn Lee",
]
TOKENIZERS = [{}, {"keep_urls": True, "keep_mentions": True, "hashtags": "keep"}]
VOCABULARIES = [
    {},
    {"language": "turkish"},
    {"language": "korean", "min_texts": 2},
    {"stop_words": ["The", "fırın"], "stem": False},
]


def observe(make_tokenizer, texts, **fixed):
    seen = [[" ".join(make_tokenizer(**kw)(text)) for text in texts] for kw in TOKENIZERS]
    forms = count_forms(texts, make_tokenizer())
    for options in VOCABULARIES:
        vocabulary = choose_vocabulary(forms, 6, **options, **fixed)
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


@pytest.mark.parametrize(("version", "texts"), [(1, TEXTS), (2, MORE_TEXTS + TEXTS)])
def test_older_rules_give_the_recorded_tokens_and_counts(version, texts):
    recorded = json.loads(Path(__file__).with_name(f"rules_of_{version}.json").read_bytes())
    rules, stop_lists, _ = resumption(version)
    tokenizer = partial(Tokenizer, rules=WordRules(**rules))
    found = observe(tokenizer, texts, stop_lists=stop_lists)
    # The order of the tokens never counted.
    for lines in (*found[: len(TOKENIZERS)], *recorded[: len(TOKENIZERS)]):
        lines[:] = [sorted(line.split()) for line in lines]
    assert found == recorded


def test_the_migration_knows_every_rule_and_language():
    assert word_rules(FORMAT_VERSION) == asdict(RULES)
    assert sorted(resumption(1).function_words) == list(LANGUAGES)


def test_the_stop_lists_are_those_that_checkpoints_of_format_2_need():
    """To change a list, give the migration the old one."""
    words = json.dumps({language: sorted(function_words()[language]) for language in LANGUAGES})
    assert hashlib.sha256(words.encode()).hexdigest()[:12] == "ea84383e74c7"


@pytest.mark.parametrize("stated", [{}, {"rules": 1}])
def test_a_vocabulary_of_format_1_keeps_its_rules_when_saved_in_format_2(stated):
    forms = count_forms(TEXTS, Tokenizer(rules=WordRules(**word_rules(1))))
    vocabulary = choose_vocabulary(forms, 6, language="korean")
    saved = {name: vocabulary.to_dict()[name] for name in ("words", "stems", "stop_words")}
    old = Vocabulary.from_dict(upgrade_vocabulary(saved | {"stem_language": "korean"} | stated))
    assert old.rules == vocabulary.rules
    assert (old.count(forms) != vocabulary.count(forms)).nnz == 0
