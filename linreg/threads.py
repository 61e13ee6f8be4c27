"""Keep BLAS on one thread while it works on blocks that fit in the cache.

Threads gain little on so small a job. And when other programs hold the cores, the threads wait for
each other at every call, which makes a fit up to ten times slower.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from threading import RLock

from threadpoolctl import ThreadpoolController

LEAST_VALUES = 10_000  # below this, BLAS starts no threads
MOST_COLUMNS = 300  # above this, one block is work enough for several

_controller = cache(ThreadpoolController)
_lock, _limit, _users = RLock(), ExitStack(), 0


def one_thread(n_rows: int, n_columns: int = 1) -> AbstractContextManager[None]:
    worthwhile = n_rows * n_columns >= LEAST_VALUES and n_columns <= MOST_COLUMNS
    return _limited() if worthwhile else nullcontext()


@contextmanager
def _limited() -> Iterator[None]:
    """The limit is the whole process's, so the last to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
