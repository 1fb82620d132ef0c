"""Seconds for SciPy to find the crossings of two unit-variance mixtures from a grid.

Each line of the file named on the command line holds the two means of p and the two of q.
"""

import sys
import time

import numpy as np
from scipy import optimize, stats


def crossings(means):
    def gap(x):
        a, b, c, d = (stats.norm.pdf(x, mean) for mean in means)
        return (a + b - c - d) / 2

    grid = np.linspace(means.min(), means.max(), 1000)
    guesses = grid[:-1][np.diff(gap(grid) >= 0)]
    return optimize.root(gap, guesses).x if guesses.size else guesses


pairs = np.loadtxt(sys.argv[1])[:200]
start = time.perf_counter()
for pair in pairs:
    crossings(pair)
print((time.perf_counter() - start) / len(pairs))
