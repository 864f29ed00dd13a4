"""The work that no method can skip, and the time that it takes at the machine's ceilings."""

import math
import os
import re
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Work(NamedTuple):
    """Amounts, or as a machine's ceilings, amounts a second."""

    read: float = 0
    written: float = 0
    """Bytes of fresh memory."""
    uploaded: float = 0
    half: float = 0
    single: float = 0
    double: float = 0
    """These three are operations in that precision."""
    scattered: float = 0
    """Reads or updates at computed places."""

    def plus(self, other):
        return Work(*map(sum, zip(self, other, strict=True)))

    def times(self, factor):
        return Work(*(amount * factor for amount in self))

    def seconds(self, ceilings):
        """Memory and arithmetic overlap, but an upload comes first."""
        pairs = zip(self, ceilings, strict=True)
        own = Work(*(amount and amount / rate for amount, rate in pairs))
        arithmetic = own.half + own.single + own.double + own.scattered
        return own.uploaded + max(own.read + own.written, arithmetic)


def product(rows, columns, size, outputs=0):
    """One pass over a table whose values have `size` bytes, times so many vectors."""
    operations = {"single" if size == 4 else "double": 2 * rows * columns * outputs}
    return Work(read=rows * columns * size, **operations)


def gram(rows, columns, size):
    return product(rows, columns, size, columns / 2)


def sparse_product(entries, size=8, outputs=1):
    return Work(read=entries * (size + 4), scattered=entries, double=2 * entries * (outputs - 1))


def distances(rows, others, columns, size):
    """All pairs; `others` is None for those within one table."""
    written = Work(written=rows * (others or rows) * size)
    return product(rows, columns, size, others or rows / 2).plus(written)


def neighbors(rows, queries, columns, size, count):
    """Both tables are read, and each neighbour is measured."""
    return product(queries, columns, size, count).plus(Work(read=rows * columns * size))


def boosting(rows, columns, trees, depth):
    """Each tree has a histogram of all rows, and sends every row down each level."""
    return Work(read=trees * rows * columns, scattered=trees * rows * (columns + depth))


def forest(rows, features, trees):
    """Every level of a balanced tree looks at so many features of every row."""
    return Work(scattered=trees * rows * math.log2(rows) * features)


def serving(rows, columns, size, trees):
    """The table is read, and a leaf of each tree is added to each row."""
    return Work(read=rows * columns * size, scattered=rows * trees)


def threads():
    return int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))


def _rate(amount, work):
    return amount / min(timeit.repeat(work, number=1, repeat=5))


def cpu_ceilings():
    """Products are BLAS's. A core makes at most one scattered update a cycle."""
    count, size = threads(), 2048 * math.ceil(threads() ** (1 / 3))
    parts = [np.ones(1 << 25) for _ in range(count)]
    hertz = 1e6 * float(re.search(r"cpu MHz\s*: (.*)", Path("/proc/cpuinfo").read_text())[1])
    with ThreadPoolExecutor(count) as pool:
        read = _rate(count << 28, lambda: [*pool.map(np.max, parts)])
        written = _rate(count << 28, lambda: [*pool.map(np.ones_like, parts)])

    def products(dtype):
        left, right = np.ones((2, size, size), dtype)
        return _rate(2 * size**3, lambda: left @ right)

    return Work(read, written, 0, 0, products(np.float32), products(np.float64), count * hertz)


def cuda_ceilings():
    """Products are PyTorch's. A multiprocessor makes at most 32 scattered updates a cycle."""
    import cupy
    import torch

    def rate(amount, work):
        return _rate(amount, lambda: (work(), torch.cuda.synchronize()))

    def products(dtype):
        square = torch.randn(8192, 8192, device="cuda", dtype=dtype)
        return rate(2 * len(square) ** 3, lambda: square @ square)

    card = cupy.cuda.Device().attributes
    table, pinned = torch.ones(1 << 30, device="cuda"), torch.empty(1 << 26, pin_memory=True)
    return Work(
        rate(table.nbytes, table.sum),
        rate(table.nbytes, table.zero_),
        rate(pinned.nbytes, pinned.cuda),
        *map(products, (torch.float16, torch.float32, torch.float64)),
        32e3 * card["ClockRate"] * card["MultiProcessorCount"],
    )
