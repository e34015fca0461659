"""Arrays in, arrays out: pure functions that work under `jit` and `vmap`."""
