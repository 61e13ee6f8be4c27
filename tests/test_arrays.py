import numpy as np
import pytest

from linreg.arrays import crossed


@pytest.mark.parametrize(("n_factors", "scale"), [(0, 1), (1, 1), (3, 1), (9, 2**31)])
def test_rows_share_a_cell_only_if_they_share_every_code(n_factors, scale):
    codes = np.maximum(np.random.default_rng(0).integers(-1, 2, (n_factors, 900)) * scale, -1)
    numbers = {}
    expected = [numbers.setdefault(tuple(row), len(numbers)) for row in codes.T]
    cells, members = crossed(codes, 900)
    assert cells.tolist() == expected
    assert cells[members].tolist() == list(range(len(numbers)))
