"""Keep BLAS on one thread while it works on blocks that fit in the cache.

Threads gain little on so small a job. And when other programs hold the cores, the threads wait for
each other at every call, which makes a fit up to ten times slower. Threads that each take a block
of their own do not wait for each other, so wide blocks are shared out in that way.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from threadpoolctl import LibController

MIN_VALUES = 10_000  # below this, BLAS starts no threads
MAX_BLOCK_COLUMNS = 300  # above this, one block is work enough for several
MAX_SQUARE_WIDTH = 2500
MAX_WORKERS = 4  # one thread cannot write blocks for more

Item = TypeVar("Item")
Result = TypeVar("Result")

_UNLIMITED = nullcontext()
_lock = RLock()
_users: set[object] = set()
_counts: dict["LibController", int] = {}  # the threads that each library had before the limit


def one_thread(n_rows: int, n_columns: int = 1) -> AbstractContextManager[None]:
    worthwhile = n_rows * n_columns >= MIN_VALUES and n_columns <= MAX_BLOCK_COLUMNS
    return _limited() if worthwhile else _UNLIMITED


def one_thread_on_square(width: int) -> AbstractContextManager[None]:
    """For work on a triangle or its inverse, which is soon over unless it is very wide."""
    return one_thread(width * width if width <= MAX_SQUARE_WIDTH else 0)


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on as many threads as BLAS was allowed."""
    from concurrent.futures import Future, ThreadPoolExecutor

    with _limited():
        n_workers = min([MAX_WORKERS, *_counts.values()])
        if n_workers == 1:
            yield from map(work, items)
            return
        with ThreadPoolExecutor(n_workers) as pool:
            waiting: deque[Future[Result]] = deque()
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > n_workers:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)


@contextmanager
def _limited() -> Iterator[None]:
    """The limit is the whole process's, so the last to leave lifts it."""
    user = object()
    try:
        _enter(user)
        yield
    finally:
        try:
            _leave(user)
        except KeyboardInterrupt:
            _leave(user)
            raise


def _enter(user: object) -> None:
    with _lock:
        _users.add(user)
        for library in _libraries():
            if library not in _counts:
                _counts[library] = library.num_threads
                library.set_num_threads(1)


def _leave(user: object) -> None:
    """Ctrl-C may cut this or `_enter` short at any line. Another call then finishes the job."""
    with _lock:
        _users.discard(user)
        if not _users:
            for library, count in _counts.items():
                library.set_num_threads(count)
            _counts.clear()


@cache
def _libraries() -> list["LibController"]:
    from threadpoolctl import ThreadpoolController  # a small fit never pays for the import

    return ThreadpoolController().select(user_api="blas").lib_controllers
