"""`lmer`: rows.py reduces the data, problem.py arranges them, and solution.py solves."""
