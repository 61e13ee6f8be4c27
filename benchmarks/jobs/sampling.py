"""R's random numbers."""

from jobs.data import Job, numbers

JOBS = {
    "sample": Job(
        "A weighted sample of 10,000 from 100,000",
        2,
        lambda: numbers(100_000, 1),
        {
            "linreg": "set_seed(1).sample(len(d), 10_000, prob=d['y'].abs()) + 1",
            "R sample": "{set.seed(1); sample(nrow(d), 10000, prob = abs(d$y))}",
        },
    ),
}
