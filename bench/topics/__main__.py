"""What the topic models offer to research.

python -m bench.topics coverage number stream growth
"""

import argparse

from ..common import write_result
from . import simulations, streams

PARTS = {
    "coverage": lambda: simulations.coverage(n_corpora=40),
    "number": lambda: simulations.planted_number(n_corpora=3),
    "stream": lambda: streams.perplexity(n_seeds=3),
    "growth": streams.growth,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for part in parser.parse_args().parts:
        print(write_result(f"topics_{part}", {part: PARTS[part]()}).read_text())
