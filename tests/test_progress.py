import io
import sys
from types import SimpleNamespace

import pytest

from linreg import bestglm, knnreg, lm, load_data, progress, regsubsets

AUTO = load_data("Auto")
FORMULA = "mpg ~ horsepower + weight + year + acceleration"

LONG_WORK = {
    "Resamples": lambda: lm(FORMULA, AUTO).boot(5),
    "Folds": lambda: lm(FORMULA, AUTO).cv(),
    "Steps": lambda: lm(FORMULA, AUTO).step(),
    "Exhaustive search": lambda: regsubsets(FORMULA, AUTO),
    "Fits": lambda: bestglm(FORMULA, AUTO, family="Gamma"),
    "Neighbours": lambda: knnreg(FORMULA, AUTO).fitted(),
}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def written_to(stream, work, monkeypatch, patience=-1):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", patience)
    monkeypatch.setattr(sys, "stderr", stream)
    work()
    return stream.getvalue()


@pytest.mark.parametrize("label", LONG_WORK)
def test_long_work_shows_a_bar_in_a_terminal(label, monkeypatch):
    assert label in written_to(Terminal(), LONG_WORK[label], monkeypatch)


def test_quick_work_shows_nothing(monkeypatch):
    assert not written_to(Terminal(), LONG_WORK["Folds"], monkeypatch, patience=float("inf"))


def test_a_log_file_gets_nothing(monkeypatch):
    assert not written_to(io.StringIO(), LONG_WORK["Folds"], monkeypatch)


def test_an_interrupt_stops_the_work_and_clears_the_bar(monkeypatch):
    calls = []

    def cost(y, predicted):
        calls.append(len(y))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return 0.0

    def work():
        with pytest.raises(KeyboardInterrupt):
            lm(FORMULA, AUTO).cv(cost=cost)

    text = written_to(Terminal(), work, monkeypatch)
    assert len(calls) == 3
    assert "Folds" in text
    assert text.endswith(" \r")


def test_a_bar_in_a_notebook_ends_blank(monkeypatch, capsys):
    shown = []

    def display(bundle, **options):
        shown.append(bundle)
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
    LONG_WORK["Folds"]()
    assert any("Folds" in bundle["text/plain"] for bundle in shown)
    assert set(shown[-1].values()) == {""}
    assert capsys.readouterr() == ("", "")
