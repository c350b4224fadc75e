"""Time and peak memory of reading a CSV file, beside pandas. Each runs in a fresh process.

python experiments/benchmarks/reading.py
"""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import oodlearn as ood
from oodlearn.reading import read_table

READERS = {
    "pandas": pd.read_csv,
    "read_table": lambda path: read_table(path, ["y", "site"]),
    "from_table": lambda path: ood.Task.from_table(path, "y", "site", "A"),
}
SHAPES = [(1000, 5000), (200_000, 20), (1_000_000, 20)]


def write(path, rows, columns):
    """Numbers with four decimals, a text feature, a domain and a text label."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns - 3)).round(4)).add_prefix("x")
    text = {"ward": ["east", "west", "north"], "site": ["A", "B"], "y": ["yes", "no"]}
    table.assign(**{name: rng.choice(values, rows) for name, values in text.items()}).to_csv(
        path, index=False
    )


def measure(reader, path, warm_up):
    """Seconds, and the most bytes by which the process grew, sampled every 2 ms."""
    READERS[reader](warm_up)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        READERS[reader](path)
    finally:
        done.set()
    return time.perf_counter() - start, max(sizes) - sizes[0]


def main():
    print("| Rows | Columns | MB | Reader | Seconds | × pandas | Peak memory ÷ file |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path, small = Path(folder, "table.csv"), Path(folder, "small.csv")
        write(small, 100, 5)
        for rows, columns in SHAPES:
            write(path, rows, columns)
            size, times = path.stat().st_size, {}
            for reader in READERS:
                printed = subprocess.check_output([sys.executable, __file__, reader, path, small])
                times[reader], peak = map(float, printed.split())
                print(
                    f"| {rows:,} | {columns:,} | {size / 1e6:.0f} | {reader} | {times[reader]:.2f} "
                    f"| {times[reader] / times['pandas']:.1f} | {peak / size:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    print(*measure(*sys.argv[1:])) if sys.argv[1:] else main()
