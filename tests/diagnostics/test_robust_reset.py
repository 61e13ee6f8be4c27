"""RESET on a robust fit, whatever was asked of the fit before."""


def test_predicting_first_changes_nothing(fit_of, small):
    fit, fresh = (fit_of("plain").robust() for _ in range(2))
    fit.predict(small)
    assert fit.reset_test().statistic == fresh.reset_test().statistic
