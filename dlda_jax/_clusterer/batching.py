"""How many rows go to the device at once."""

from ..core._layout.backends import CPU, backend


def batch_rows(n_rows: int) -> int:
    """One of two sizes, so that a few texts claim little of a GPU's memory, and little compiles."""
    return CPU.batch_rows if n_rows <= 4 * CPU.batch_rows else backend().batch_rows
