"""Every choice that differs between a CPU and a GPU."""

from dataclasses import dataclass

import jax


@dataclass(frozen=True, kw_only=True)
class Backend:
    """A CPU's steps stay within its caches; a GPU's should fill it."""

    # Tokens in one step of a sweep.
    block_tokens: int
    # Short documents that are swept side by side.
    strip_tokens: int
    # Cells of (documents, length, topics) in one batch of new documents.
    fold_in_cells: int
    # Entries in one step of a sparse product.
    product_entries: int
    # Rows in one batch of texts.
    batch_rows: int
    # Numbers in each table of the starts or replicates that run side by side.
    group_cells: int
    # Whether the host keeps several programs running, each on a core of its own.
    uses_threads: bool
    # Whether a scatter adds floats in a fixed order, so that its sums repeat exactly.
    has_ordered_scatter: bool
    # Whether topics are drawn by unrolled lanes, which suit vector units, or by one reduction.
    draws_by_lanes: bool


CPU = Backend(
    block_tokens=2**15,
    strip_tokens=2**12,
    fold_in_cells=2**17,
    product_entries=2**11,
    batch_rows=2**11,
    group_cells=2**21,
    uses_threads=True,
    has_ordered_scatter=True,
    draws_by_lanes=True,
)
ACCELERATOR = Backend(
    block_tokens=2**22,
    strip_tokens=2**20,
    fold_in_cells=2**23,
    product_entries=2**18,
    batch_rows=2**15,
    group_cells=2**26,
    uses_threads=False,
    has_ordered_scatter=False,
    draws_by_lanes=False,
)


def backend(platform: str | None = None) -> Backend:
    """The choices for `platform`, or for JAX's default device."""
    return CPU if (platform or jax.default_backend()) == "cpu" else ACCELERATOR
