"""A folder of results, which holds one whole run and never loses a file that is not ours.

The run's `summary.json` has a digest of each of its files. So any table can be added to a run, and
the next run can tell ours from the user's, and from those that the user has changed.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._wording import listed
from .atomic import sync, uninterrupted

RECORD = "summary.json"
_STAGE = "dlda-unfinished"
_ATTEMPTS = 100


def read_record(folder: Path) -> dict[str, Any]:
    """The `summary.json` of the run that is there, or nothing if there is none that is whole."""
    if (folder / _STAGE).exists():
        with suppress(OSError), _staging(folder):
            pass
    return _record(folder)


def check_folder(folder: Path, names: Iterable[str], edits: Sequence[str]) -> None:
    """Refuse if a run with the files `names`, whose model has these `edits`, would lose work."""
    _replaceable(folder, read_record(folder), names, edits)


def write_folder(
    folder: Path,
    writers: Mapping[str, Callable[[Path], object]],
    describe: Callable[[], dict[str, Any]],
    edits: Sequence[str],
) -> None:
    """Replace the folder's run. `describe` gives the record's content once the rest is written."""
    with _staging(folder) as stage:
        new, old, ready = (stage / part for part in ("new", "old", "ready"))
        new.mkdir(parents=True)
        for name, write in writers.items():
            write(new / name)
        digests = {name: digest(new / name) for name in writers}
        names = [*writers, RECORD]
        record = describe() | {"edits": list(edits), "files": sorted(names), "sha256": digests}
        record = json.loads(json.dumps(record, allow_nan=False, default=_plain))
        record["sha256"][RECORD] = _own_digest(record)
        (new / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="ascii")
        for name in names:
            sync(new / name)
        replaced = _replaceable(folder, _record(folder), names, edits)
        old.mkdir()
        # All old files leave before a new one comes, so the folder never mixes two runs.
        with uninterrupted():
            for name in replaced:
                with suppress(OSError):  # a file that the user has closed to others stays so
                    modes = ((place / name).stat().st_mode for place in (folder, new))
                    (new / name).chmod(next(modes) & next(modes) | stat.S_IWUSR)
                os.rename(folder / name, old / name)
            os.rename(new, ready)
            try:
                _move_all(ready, folder, os.replace)
            except OSError:
                for name in set(names) - set(os.listdir(ready)):
                    os.rename(folder / name, ready / name)
                os.rename(ready, new)
                raise


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A subfolder that one run has at a time. What a killed run left there is settled first."""
    from filelock import FileLock

    stage = folder / _STAGE

    def settle() -> None:
        with uninterrupted():
            # Once `ready` exists the new run is whole and the old one is gone. Until then, not.
            _move_all(stage / ("ready" if (stage / "ready").exists() else "old"), folder, os.rename)
            for part in ("old", "new", "ready"):
                shutil.rmtree(stage / part, ignore_errors=True)

    lock = FileLock(stage / "lock")
    for n_left in reversed(range(_ATTEMPTS)):
        try:
            stage.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            break
        except (FileNotFoundError, FileExistsError):  # the run before is removing the subfolder
            if not n_left:
                raise
    try:
        settle()
        yield stage
    finally:
        try:
            settle()
            with suppress(OSError):  # Windows removes it with the lock
                (stage / "lock").unlink()
        finally:
            lock.release()
        with suppress(OSError):  # the next run has come in
            stage.rmdir()


def _move_all(source: Path, folder: Path, move: Callable[[Path, Path], None]) -> None:
    """The record comes last, so that a folder which has one is whole."""
    for path in sorted(source.glob("*"), key=lambda path: path.name == RECORD):
        if not os.path.lexists(folder / path.name):  # the user may have been there since a crash
            move(path, folder / path.name)


def _record(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads((folder / RECORD).read_bytes())
        if record["sha256"][RECORD] == _own_digest(record):
            return dict(record)
    return {}


def _replaceable(
    folder: Path, record: dict[str, Any], names: Iterable[str], edits: Sequence[str]
) -> list[str]:
    """The files of the run that is there, its record first."""
    digests = record.get("sha256", {})
    present = set(os.listdir(folder)) if folder.is_dir() else set()
    ours = [name for name in reversed(digests) if name in present]
    advice = "Move that away, or choose another --out."
    if foreign := [name for name in names if os.path.lexists(folder / name) and name not in ours]:
        raise FileExistsError(
            f"{folder} holds {listed(foreign)}, not written by a run of this release. {advice}"
        )
    if changed := [name for name in ours[1:] if digest(folder / name) != digests[name]]:
        raise FileExistsError(f"{listed(changed)} in {folder} changed after the run. {advice}")
    if "model.npz" in ours and (lost := [edit for edit in record["edits"] if edit not in edits]):
        raise FileExistsError(
            f"the model in {folder} has edits that would be lost ({listed(lost, 3)}). {advice}"
        )
    return ours


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _own_digest(record: dict[str, Any]) -> str:
    others = {name: value for name, value in record["sha256"].items() if name != RECORD}
    return hashlib.sha256(json.dumps(record | {"sha256": others}).encode()).hexdigest()


def _plain(setting: Any) -> Any:
    """A model from Python may have arrays and sets among its settings."""
    return setting.tolist() if hasattr(setting, "tolist") else sorted(setting)
