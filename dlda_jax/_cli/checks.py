"""What can be refused before a fit, so that no long run ends in an error."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .._files import results
from .._wording import counted

ALWAYS_WRITTEN = ("clusters.csv", "summary.csv", "summary.json", "model.npz", "report.html")
SOMETIMES_WRITTEN = (
    *("topics.csv", "auxiliary.csv", "breakdown.csv", "changes.csv"),
    *(
        "defining_features.csv",
        "profiles.csv",
        "shares.csv",
        "coefficients.csv",
        "probabilities.csv",
    ),
)
_NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".html", ".npz", ".gz")


def check_folder(
    folder: str | Path, inputs: Iterable[str | Path | None], *, checkpoint: str | None = None
) -> None:
    paths = [Path(folder, name) for name in (*ALWAYS_WRITTEN, *SOMETIMES_WRITTEN)]
    if checkpoint is not None:
        if Path(checkpoint).resolve() in {path.resolve() for path in (Path(folder), *paths)}:
            raise ValueError(f"--checkpoint {checkpoint} is where a result goes. Choose another.")
        paths.append(Path(checkpoint))
    results.check_outputs(paths, inputs)


def check_csv_file(path: Path, inputs: Iterable[str | Path | None]) -> None:
    results.check_outputs([path], inputs)
    if path.suffix.lower() in _NOT_CSV:
        raise ValueError(f"{path} is written as CSV, so it cannot be a {path.suffix} file.")


def check_n_clusters(n_clusters: int | range | None, n_rows: float) -> None:
    most = n_clusters[-1] if isinstance(n_clusters, range) else n_clusters or 1
    if most > n_rows:
        raise ValueError(f"-k asks for {most:,} clusters of only {counted(int(n_rows), 'row')}.")


def check_labels(labels: Sequence[str] | None) -> None:
    if labels is not None and not any(labels):
        raise ValueError("the --label-column is empty.")
