"""A progress bar for one stage of a text fit, which appears only if the stage is long."""

from tqdm.auto import tqdm

_DELAY_SECONDS = 1.0


def stage(name: str, total: int, unit: str, verbose: bool) -> tqdm:
    return tqdm(desc=name, total=total, unit=unit, delay=_DELAY_SECONDS, disable=not verbose)
