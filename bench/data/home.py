"""Requests to a home assistant. The source has a file for each intent in each fold."""

import csv
import re

from .sources import Fetch, github

_FOLDS = "CrossValidation/autoGeneFromRealAnno/autoGene_2018_03_22-13_01_25_169/CrossValidation"
_INTENTS = {
    "alarm": "query remove set",
    "audio": "volume_down volume_mute volume_up",
    "calendar": "query remove set",
    "cooking": "recipe",
    "datetime": "convert query",
    "email": "addcontact query querycontact sendemail",
    "general": "affirm commandstop confirm dontcare explain joke negate praise quirky repeat",
    "iot": """cleaning coffee hue_lightchange hue_lightdim hue_lightoff hue_lighton
        hue_lightup wemo_off wemo_on""",
    "lists": "createoradd query remove",
    "music": "likeness query settings",
    "news": "query",
    "play": "audiobook game music podcasts radio",
    "qa": "currency definition factoid maths stock",
    "recommendation": "events locations movies",
    "social": "post query",
    "takeaway": "order query",
    "transport": "query taxi ticket traffic",
    "weather": "query",
}
_ADDRESS = re.compile(r"@|www\.|https?:|\.(?:com|org|net)\b", re.IGNORECASE)


def home_requests(fetch: Fetch) -> list[tuple[str, str]]:
    """The test parts of four folds, without the requests that hold an address."""
    rows = []
    for fold in range(1, 5):
        for theme, intents in _INTENTS.items():
            for intent in intents.split():
                source = github(
                    "xliuhw/NLU-Evaluation-Data",
                    "4356cd6db2c7d8cb21789d6203e57c580a91de44",
                    f"{_FOLDS}/KFold_{fold}/testset/csv/{theme}_{intent}.csv",
                )
                with fetch(source).open(encoding="utf-8", newline="") as file:
                    texts = [row["answer_from_anno"] for row in csv.DictReader(file, delimiter=";")]
                rows += [(f"{theme}/{intent}", text) for text in texts if not _ADDRESS.search(text)]
    return rows
