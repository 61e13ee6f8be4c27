"""A saved file for each kind of model, which every later release must open.

    def test_a_saved_file_opens():
        assert_file_opens("lmer", lambda rows: lmer("y ~ x + (1 | site)", rows))

The first run writes kinds/lmer.linreg, and what the fit gave in kinds/lmer.json. Commit both.
They are never rewritten: a new field or option gets a new name beside them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from linreg import load
from tests.storage.test_version_1 import fitted_rows

FOLDER = Path(__file__).with_name("kinds")


def usual_values(fit, new):
    found = {verb: getattr(fit, verb)() for verb in ("coef", "vcov") if hasattr(fit, verb)}
    return found | {"predict": fit.predict(new)}


def assert_file_opens(name, fitted, values=usual_values, folder=FOLDER):
    """`fitted` takes the rows of version_1/rows.csv. `values` gives a dict of a fit's results."""
    rows, path, record = fitted_rows(), folder / f"{name}.linreg", folder / f"{name}.json"
    if not path.exists() and not record.exists():
        fit = fitted(rows)
        expected = {key: flat(result) for key, result in values(fit, rows[:3]).items()}
        fit.save(path)
        record.write_text(json.dumps(expected) + "\n", "utf-8")
        pytest.fail(f"Wrote {path.name} and {record.name}. Run the test again, and commit them.")
    for data in (None, rows):
        found = values(load(path, data=data), rows[:3])
        for key, expected in json.loads(record.read_text("utf-8")).items():
            assert flat(found[key]) == list(map(close_to, expected)), key


def close_to(value):
    return value if isinstance(value, str) else pytest.approx(value, 1e-8, 1e-12, nan_ok=True)


def flat(result):
    values = np.ravel(np.asarray(result, object))
    return [value if isinstance(value, str) else float(value) for value in values]
