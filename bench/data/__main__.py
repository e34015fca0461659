"""Build the data sets, and compare each file with the one that the tables were measured on."""

import argparse
import hashlib
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from . import tables, texts
from .sources import Fetch, download

BUILDERS: dict[str, Callable[[Fetch], dict[str, str]]] = {
    "arxiv": texts.arxiv,
    "reuters": texts.reuters,
    "20ng": texts.newsgroups,
    "searchsnippets": texts.searchsnippets,
    "stackoverflow": texts.stackoverflow,
    "stackoverflow_skewed": texts.stackoverflow_skewed,
    "tweet": texts.tweet,
    "tweets_hashtags": texts.tweets_hashtags,
    "banking": texts.banking,
    "home": texts.home,
    "requests_de": partial(texts.requests, "de"),
    "requests_tr": partial(texts.requests, "tr"),
    "news_zh": texts.news_zh,
    "unrelated": texts.unrelated,
    "cnae9": tables.cnae9,
    "votes": tables.votes,
    **{
        name: partial(tables.polca, name)
        for name in ("carcinoma", "values", "gss82", "election", "cheating")
    },
}
# The recorded split of these is not known, so they are rebuilt in kind, not row for row.
IN_KIND = ("20ng",)


def recorded_checksums() -> dict[str, str]:
    """The SHA-256 of each file that the published tables were measured on."""
    rows = Path(__file__).with_name("checksums.txt").read_text().splitlines()
    return {file: checksum for checksum, file in map(str.split, rows)}


def build(name: str, folder: Path, fetch: Fetch) -> bool:
    """Write one set into `folder`, say how each file compares, and return whether all is well."""
    is_well = True
    for file, text in BUILDERS[name](fetch).items():
        path, content = folder / name / file, text.encode()
        if path.exists() and path.read_bytes() != content:
            raise FileExistsError(f"{path} exists with other contents; remove it to rebuild it")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if hashlib.sha256(content).hexdigest() == recorded_checksums()[f"{name}/{file}"]:
            verdict = "the same as the recorded file"
        elif name in IN_KIND:
            verdict = "another split than the recorded one, as expected"
        else:
            verdict, is_well = "DIFFERS from the recorded file", False
        print(f"{name}/{file}: {verdict}")
    return is_well


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.data", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write; give it as DLDA_DATA later")
    parser.add_argument("sets", nargs="*", help=f"default: {', '.join(BUILDERS)}")
    args = parser.parse_args(argv)
    if unknown := [name for name in args.sets if name not in BUILDERS]:
        parser.error(f"no set {unknown[0]!r}; the sets are {', '.join(BUILDERS)}")
    fetch = partial(download, folder=args.folder / "downloads")
    is_well = True
    for name in args.sets or BUILDERS:
        try:
            is_well &= build(name, args.folder, fetch)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            print(f"{name}: not built: {error}", file=sys.stderr)
            is_well = False
    return 0 if is_well else 1


if __name__ == "__main__":
    sys.exit(main())
