import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

from linreg import LinregError, glm, lm, load_data
from tests.sources.cases import TABLE

FIT = glm("answer ~ x + flag", TABLE, family="binomial")


def test_the_books_table_for_2005():
    market = load_data("Smarket")
    fit = glm("Direction ~ Lag1 + Lag2", market, family="binomial", subset="Year < 2005")
    table = fit.confusion(market[market["Year"] == 2005])
    assert table.to_numpy().tolist() == [[35, 35], [76, 106]]
    assert table.loc["Up", "Down"] == 76
    rates = table.accuracy, table.sensitivity, table.specificity
    assert rates == pytest.approx((141 / 252, 106 / 141, 35 / 111))


def test_each_point_of_the_curve_is_a_confusion_matrix():
    for threshold, *rates in FIT.roc().to_numpy()[::10]:
        table = FIT.confusion(threshold=threshold)
        assert [table.sensitivity, table.specificity] == pytest.approx(rates)


def test_ties_count_half():
    fit = glm("answer ~ grade + flag", TABLE, family="binomial")
    events, others = (fit.fitted().round(9)[TABLE["answer"] == a] for a in ("yes", "no"))
    expected = stats.mannwhitneyu(events, others).statistic / len(events) / len(others)
    assert (fit.roc().auc, len(fit.roc())) == (pytest.approx(expected), 7)


def test_trials_count_as_rows():
    counts = pd.crosstab(TABLE["k"], TABLE["answer"]).reset_index()
    grouped = glm("cbind(yes, no) ~ k", counts, family="binomial")
    single = glm("answer ~ k", TABLE, family="binomial")
    np.testing.assert_array_equal(grouped.confusion(counts), single.confusion())
    assert grouped.roc().auc == pytest.approx(single.roc().auc)


def test_new_rows_keep_the_fits_event_and_say_what_is_missing():
    new = TABLE.assign(answer=pd.Categorical(TABLE["answer"], ["yes", "no"]))
    np.testing.assert_array_equal(FIT.confusion(new), FIT.confusion())
    assert "15 row(s)" in FIT.confusion(new.assign(x=new["gappy"])).footer
    assert np.isnan(FIT.confusion(new[new["answer"] == "no"]).sensitivity)


def test_curves_share_a_plot():
    figure = FIT.roc().plot(label="x")
    FIT.update("~ flag").roc().plot(ax=figure.axes[0], label="flag")
    pyplot.close(figure)
    names = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert [name.partition(", AUC 0.")[0] for name in names] == ["x", "flag"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FIT.confusion(threshold=50), "probability"),
        (lambda: FIT.confusion(TABLE.drop(columns="answer")), "has no 'answer'"),
        (lambda: FIT.confusion(TABLE.assign(answer="maybe")), "the level 'maybe'"),
        (lambda: FIT.confusion(TABLE[:0]), "no row"),
        (lambda: FIT.roc(TABLE[TABLE["answer"] == "no"]), "both classes"),
        (lambda: lm("y ~ x", TABLE).roc(), "two classes"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(LinregError, match=message):
        call()
