"""Prints the median seconds that SciPy takes to evaluate a kernel estimate: ROWS COLUMNS."""

import sys
import timeit

import numpy as np
from scipy.stats import gaussian_kde

rows, columns = map(int, sys.argv[1:])
data, queries = np.random.default_rng(1).normal(size=(2, columns, rows))
print(np.median(timeit.repeat(lambda: gaussian_kde(data)(queries), number=1, repeat=3)))
