"""Show both models on data that needs no download."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import flags
from .console import progress, remarks, say
from .startup import load_libraries

if TYPE_CHECKING:
    from .outcome import Outcome

SUMMARY = "show both models on built-in data"
_N_INDUSTRIES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=flags.path, metavar="DIR", help="a folder for the results")


def run(arguments: argparse.Namespace) -> None:
    from . import checks, outputs

    folders = [Path(arguments.out), Path(arguments.out, "binary")] if arguments.out else []
    for folder in folders:
        checks.check_folder(folder, [])
    load_libraries()
    for number, show in enumerate([_cluster_texts, _cluster_table]):
        remarks.clear()
        fit = show()
        if folders:
            outputs.write_results(fit, folders[number])
            say(f"wrote {folders[number] / 'report.html'} and the tables beside it")
    if not folders:
        say("for reports to open in a browser, run: dlda demo --out DIR")


def _cluster_texts() -> "Outcome":
    from sklearn.feature_extraction.text import TfidfVectorizer

    from .._files.records import Records
    from .._files.texts import Texts
    from ..datasets import load_scipy_docs
    from .cluster import fit_corpus
    from .corpus import TextInputs

    def as_read(texts: list[str], labels: list[str] | None) -> Texts:
        columns = {"label": labels, "text": texts} if labels else {"text": texts}
        records = Records(dict(columns), range(1, len(texts) + 1))
        return Texts(texts=texts, labels=labels, records=records, notes=[])

    docs = load_scipy_docs()
    labels = docs.labels.tolist()
    corpus = TextInputs(as_read(docs.texts, labels), {"docstrings": as_read(docs.auxiliary, None)})
    n_clusters = len(set(labels))
    print(
        f"1. Short texts: the summary lines of {len(labels)} SciPy functions, with the docstrings "
        f"of {len(docs.auxiliary)} others\n   as auxiliary text. The labels are the {n_clusters} "
        "subpackages; no fit sees them.\n",
        flush=True,
    )
    progress("compiling and fitting")
    fit = fit_corpus(corpus, title="SciPy's functions", n_clusters=n_clusters, random_state=0)
    tfidf = TfidfVectorizer(stop_words="english", min_df=2).fit_transform(docs.texts)
    _show(fit, "DLDA", tfidf)
    return fit


def _cluster_table() -> "Outcome":
    from sklearn.feature_extraction.text import TfidfTransformer

    from .._files.records import Records
    from .._files.tables import ItemTable
    from ..datasets import make_advertiser_keywords
    from .mixtures import fit_table

    ads = make_advertiser_keywords(
        1000, n_keywords=1000, n_clusters=_N_INDUSTRIES, keywords_per_advertiser=8, random_state=0
    )
    n_rows, n_keywords = ads.X.shape
    labels = [f"industry {label}" for label in ads.labels]
    table = ItemTable(
        X=ads.X,
        names=[f"keyword{column}" for column in range(n_keywords)],
        labels=labels,
        records=Records({"label": labels}, range(1, n_rows + 1)),
        notes=[],
    )
    print(
        f"\n2. A sparse yes/no table (synthetic): {n_rows:,} advertisers by {n_keywords:,} "
        f"keywords, {ads.X.nnz / (n_rows * n_keywords):.1%} yes.\n   The labels are the "
        f"{_N_INDUSTRIES} industries that it was drawn from.\n",
        flush=True,
    )
    fit = fit_table("HBBMM", table, _N_INDUSTRIES, title="Synthetic advertisers", random_state=0)
    _show(fit, "HBBMM", TfidfTransformer().fit_transform(ads.X))
    return fit


def _show(fit: "Outcome", name: str, tfidf: Any) -> None:
    from sklearn.cluster import KMeans

    from .._table import Table
    from .outcome import score

    clusters = fit.model.summary().table
    terms = "words" if "words" in clusters else "features"
    top = [row[:6] for row in clusters[terms]]
    print(Table({"cluster": clusters["cluster"], "size": clusters["size"], terms: top}))
    peer = KMeans(len(clusters), n_init=10, random_state=0).fit_predict(tfidf)
    ours, theirs = (score(fit.labels or [], found)["nmi"] for found in (fit.model.labels_, peer))
    print(f"\n{name}: NMI {ours:.3f}\nTF-IDF with k-means: NMI {theirs:.3f}", flush=True)
