"""Puts workloads through hazards that can end a process: hazards.py HAZARD... [options].

Each hazard runs in a forked child. If that fails, it goes on from the next workload in another.
"""

import argparse
import contextlib
import copy
import ctypes
import faulthandler
import fnmatch
import gc
import inspect
import mmap
import os
import random
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from faults import Fault, striking
from workloads import FEW_ROWS, WORKLOADS, digest, quietly, state_of

import hasten

HAZARDS = {}
SECONDS_UNTIL_HUNG = 300


def hazard(function):
    """It takes a workload, and how many times to try it."""
    HAZARDS[function.__name__] = function
    return function


def forked(work):
    """Returns the exit status of a child that does the work."""
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        signal.alarm(SECONDS_UNTIL_HUNG)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def chosen(count, trials, workload):
    """Some of the numbers below `count`."""
    return random.Random(workload.name).sample(range(count), min(count, trials))


def disturb(workload, trials, count, attempt):
    """attempt(call, number) runs the call, disturbed at one of its count(call) places.

    It returns whether the call ended by itself. Then its answer must be the usual one.
    """
    earlier = workload.at(workload.rows // 2).fit()

    def refitted():
        return workload.fit(copy.deepcopy(earlier))

    def disturb_fit(number):
        model = copy.deepcopy(earlier)
        before = digest(state_of(model))
        has_ended = attempt(lambda: workload.fit(model), number)
        # An interrupt may also come as a finished fit returns.
        assert digest(state_of(model)) in ([fitted] if has_ended else [before, fitted]), number

    def disturb_use(number):
        model, found = refitted(), []  # It has yet to make the forms of itself that it keeps.
        attempt(lambda: found.append(workload.use(model)), number)
        assert digest(state_of(model)) == fitted, number
        assert digest(found[0] if found else workload.use(model)) == results, number

    data, first, second = digest(workload.data), copy.deepcopy(earlier), refitted()
    fit_places, use_places = count(lambda: workload.fit(first)), count(lambda: workload.use(second))
    fitted, results = digest(state_of(second)), digest(workload.use(first))
    for number in chosen(fit_places, trials, workload):
        disturb_fit(number)
    for number in chosen(use_places, trials, workload):
        disturb_use(number)
    assert (digest(workload.data), digest(state_of(refitted()))) == (data, fitted)


def disturb_allocations(workload, trials, fault, error):
    def count(call):
        with striking(fault) as plan:
            call()
        return plan.seen

    def attempt(call, number):
        with contextlib.suppress(error), striking(fault, number):
            call()
            return True
        return False

    disturb(workload, trials, count, attempt)


@hazard
def threads(workload, trials):
    """The number of threads changes nothing, and nor do other calls on the same model."""
    with hasten.config_context(threads=1):
        expected, results = workload.answer(), digest(workload.use(workload.fit()))
    for _ in range(trials):
        model = workload.fit()
        with ThreadPoolExecutor(4) as pool:
            uses = [pool.submit(workload.use, model) for _ in range(2)]
            answers = [pool.submit(workload.answer) for _ in range(2)]
        assert [digest(use.result()) for use in uses] == [results] * 2
        assert [answer.result() for answer in answers] == [expected] * 2


@hazard
def refits(workload, trials):
    """A model that threads refit as they use it may give anything, but must not crash."""
    model, other = workload.fit(), workload.at(workload.rows // 2)
    calls = [workload.fit, workload.use, other.fit, workload.use] * trials
    with ThreadPoolExecutor(4) as pool:
        for call in calls:
            pool.submit(call, model)


@hazard
def fork(workload, trials):
    """The child has a fitted model, and none of the threads that are in the middle of a call."""
    model, stop = workload.fit(), threading.Event()
    expected, results = workload.answer(), digest(workload.use(model))

    def churn():
        while not stop.is_set():
            workload.use(model)
            workload.fit()

    def in_child():
        assert (digest(workload.use(model)), workload.answer()) == (results, expected)

    thread = threading.Thread(target=churn)
    thread.start()
    statuses = {forked(in_child) for _ in range(trials)}
    stop.set()
    thread.join()
    assert statuses == {0}


@hazard
def failed_allocation(workload, trials):
    disturb_allocations(workload, trials, Fault.one_fails, MemoryError)


@hazard
def exhausted_memory(workload, trials):
    disturb_allocations(workload, trials, Fault.all_fail, MemoryError)


@hazard
def exhausted_workers(workload, trials):
    disturb_allocations(workload, trials, Fault.workers_fail, MemoryError)


@hazard
def no_threads(workload, trials):
    """Calls carry on with the threads that there are."""
    expected = workload.answer()

    def in_child(granted):
        with striking(Fault.no_threads, granted):
            assert workload.answer() == expected
        assert workload.answer() == expected

    assert {forked(lambda: in_child(n)) for n in range(min(trials, 3))} == {0}  # noqa: B023


@hazard
def interrupt_in_library(workload, trials):
    disturb_allocations(workload, trials, Fault.interrupt, KeyboardInterrupt)


@hazard
def interrupt_in_python(workload, trials):
    """As one of the package's functions begins, which is where Python looks for signals."""
    package = os.path.dirname(hasten.__file__)

    def run(call, number):
        entered = 0

        def on_entry(frame, *_):
            nonlocal entered
            code = frame.f_code
            # No program can make its own clean-up safe from an interrupt.
            is_clean_up = code.co_name == "__exit__" or code.co_flags & inspect.CO_GENERATOR
            if code.co_filename.startswith(package) and not is_clean_up:
                entered += 1
                if entered == number + 1:
                    raise KeyboardInterrupt

        sys.settrace(on_entry)
        try:
            call()
        except KeyboardInterrupt:
            return 0
        finally:
            sys.settrace(None)
        return entered

    disturb(workload, trials, lambda call: run(call, -2), run)


class _Heap(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = tuple((f"field{n}", ctypes.c_size_t) for n in range(10))


def bytes_in_use():
    measure = ctypes.CDLL(None).mallinfo2
    measure.restype = _Heap
    heap = measure()
    return heap.field4 + heap.field7  # Mapped blocks, and those in arenas.


@hazard
def leaks(workload, trials):
    """Fits that succeed, are refused, and run out of memory, leave nothing behind."""
    small = workload.at(FEW_ROWS)
    X, y = small.data
    infinite = X.copy()
    (infinite.data if hasattr(X, "nnz") else infinite)[-1] = np.inf
    with striking(Fault.one_fails) as plan:
        small.use(small.fit())
    allocations = max(plan.seen, 1)

    def one_round(number):
        model = small.fit()
        small.use(model)
        for call in (small.use, small.fit):
            with contextlib.suppress(ValueError, hasten.FallbackError):
                call(model, infinite)
        with (
            contextlib.suppress(MemoryError),
            striking(Fault.one_fails, number * allocations // trials),
        ):
            small.use(small.fit())

    def held():
        sys._clear_type_cache()
        gc.collect()
        references = sum(map(sys.getrefcount, (X, y, infinite, None, True, False)))
        blocks = sys.getallocatedblocks()
        return np.array([references, blocks, bytes_in_use() // 16])

    # Caches fill and then stay full. A leak shows in every stretch.
    gc.freeze()
    for _ in range(10 + 100 // trials):
        before = held()
        for number in range(trials):
            one_round(number)
        grown = held() - before
        if (grown < trials / 4 + 2).all():
            return
    raise AssertionError(f"references, objects and 16-byte units grew by {grown}")


def exit_during_calls(workloads):
    """Ends the interpreter as usual, with a daemon thread in each workload."""

    def churn(workload, started):
        started.release()
        while True:
            workload.use(workload.fit())

    class Lingering:
        """Goes with the modules, by when a thread that wants the GIL is ended."""

        def __del__(self, sleep=time.sleep):
            sleep(0.02 * len(workloads))

    sys.modules["lingering"] = Lingering()
    # In NumPy 2.4, `unique` aborts in just this way, unless it is left to sort.
    if sets := sys.modules.get("numpy.lib._arraysetops_impl"):
        sets._unique_hash = lambda *_, **__: NotImplemented
    started = threading.Semaphore(0)
    for workload in workloads:
        threading.Thread(target=churn, args=(workload, started), daemon=True).start()
    for _ in workloads:
        started.acquire()
    time.sleep(random.uniform(0.01, 0.05))
    sys.exit(0)


def failures_at_exit(workloads, trials):
    gc.freeze()  # Spares each child the collection of what it inherits.
    size = 12 if trials == 1 else 1
    for first in range(0, len(workloads), size):
        for _ in range(trials):
            if (child := os.fork()) == 0:
                signal.alarm(SECONDS_UNTIL_HUNG)
                exit_during_calls(workloads[first : first + size])
            if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                yield f"{workloads[first : first + size]}: status {status}"
                break


def failures_under(function, workloads, trials):
    reached = np.frombuffer(mmap.mmap(-1, 8), np.int64)

    def go_on():
        while reached[0] < len(workloads):
            signal.alarm(SECONDS_UNTIL_HUNG)
            function(workloads[reached[0]], trials)
            reached[0] += 1

    while reached[0] < len(workloads):
        if status := forked(go_on):
            yield f"{workloads[min(reached[0], len(workloads) - 1)]}: status {status}"
            reached[0] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hazards", nargs="+", choices=[*HAZARDS, "exit"])
    parser.add_argument("--trials", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of workloads' names")
    parser.add_argument("--no-fork", action="store_true", help="end at the first failure")
    options = parser.parse_args()
    workloads = [w for w in WORKLOADS if any(fnmatch.fnmatch(w.name, p) for p in options.only)]
    quietly()
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    hasten.set_config(threads=1)
    for workload in workloads:  # The children inherit the modules that this loads.
        workload.at(FEW_ROWS).answer()
    hasten.set_config(threads=3)
    has_failed = False
    for name in options.hazards:
        if name == "exit":
            failures = failures_at_exit(workloads, options.trials)
        elif options.no_fork:
            failures = []
            for workload in workloads:
                print(name, workload.name, flush=True)
                HAZARDS[name](workload, options.trials)
        else:
            failures = failures_under(HAZARDS[name], workloads, options.trials)
        for failure in failures:
            print(f"FAILED {name}, {failure}", flush=True)
            has_failed = True
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
