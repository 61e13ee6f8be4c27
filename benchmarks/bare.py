"""Jobs that have no peer, as bare NumPy loops: no formula, no checks and no labels."""

import numpy as np


def forward_search(x, y, n_steps):
    """The RSS after each step."""
    x, y, rss = x - x.mean(axis=0), np.array(y - y.mean()), []
    for _ in range(n_steps):
        squares = np.einsum("ij,ij->j", x, x)
        best = np.argmax((y @ x) ** 2 / np.where(squares > 1e-12, squares, np.inf))
        direction = x[:, best] / np.sqrt(squares[best])
        x -= np.outer(direction, direction @ x)
        y -= direction * (direction @ y)
        rss.append(y @ y)
    return rss
