"""Helper processes for work in Python, which threads would do in turns."""

import gc
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import cv2

_work: Callable[..., Any]


@contextmanager
def forked[**Task, Outcome](count: int, work: Callable[Task, Outcome]) -> Iterator[Callable[Task, Future[Outcome]]]:
    """Gives a function that starts `work` in a helper. Only its arguments and its result are pickled."""
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _become_helper, (work,))
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)  # OpenCV's threads do not survive a fork
    gc.freeze()  # nor does CUDA, so a helper must never collect its parent's tensors
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pool.submit(int)  # the first task forks them all
    gc.unfreeze()
    cv2.setNumThreads(threads)
    try:
        yield partial(pool.submit, _do)
    finally:
        pool.shutdown(cancel_futures=True)


def _become_helper(work: Callable[..., Any]) -> None:
    global _work
    _work = work
    # Where Ctrl-C stops the parent, a helper ends at once and without a traceback. A background job carries on.
    stops = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    signal.signal(signal.SIGINT, signal.SIG_DFL if stops else signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The helper of a killed training would otherwise keep its GPU memory taken."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _do(*arguments: Any, **named: Any) -> Any:
    return _work(*arguments, **named)
