"""How much one input may hold. Each limit is checked before memory is spent on the excess."""

MAX_BYTES = 2 * 1024**3  # of a file or folder, once unpacked
MAX_CELLS = 250_000_000  # of a table; stored values or tokens of a sparse matrix
MAX_ROWS = 50_000_000
MAX_COLUMNS = 10_000_000
