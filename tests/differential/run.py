"""Compares Hasten with scikit-learn on random, awkward cases.

    run.py --cases 100000                 every estimator and function in turn
    run.py --cases 500 KMeans svm         some estimators, or modules of scikit-learn
    run.py --seed 1234                    one case, in full, in this process

Cases run in a worker, so a crash or a hang is one more failure.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import collections
import contextlib
import itertools
import multiprocessing
import re
import resource
import signal
import sys
import traceback
import warnings

import numpy as np
from cases import ENTRIES, draw_case, name_of
from outcomes import CPU_SECONDS, in_scikit_learn
from trials import Disagreement, check

_WALL_SECONDS = 300
_MOST_BYTES = 4 << 30
_FAILED = "FAILED"


def _work(seeds, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # For `verbose`.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(_WALL_SECONDS)
        try:
            pipe.send(check(draw_case(seed)))
        except Disagreement as disagreement:
            pipe.send((_FAILED, disagreement.args))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            pipe.send(
                (_FAILED, (f"{name_of(seed)}: the fuzzer fails in {place.name}", repr(error)))
            )


def _results(seeds):
    """Each seed, its verdict and what goes with that."""
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(seeds):
        reader, writer = context.Pipe(duplex=False)
        in_scikit_learn[0] = False
        worker = context.Process(target=_work, args=(seeds[done:], writer), daemon=True)
        worker.start()
        writer.close()
        for seed in seeds[done:]:
            done += 1
            try:
                yield seed, *reader.recv()
            except EOFError:
                worker.join()
                hangs = -worker.exitcode in (signal.SIGPROF, signal.SIGALRM)
                fate = "hangs" if hangs else "crashes"
                if in_scikit_learn[0]:
                    yield seed, f"no answer: scikit-learn {fate}", None
                else:
                    yield seed, _FAILED, (f"{name_of(seed)}: {fate}", f"status {worker.exitcode}")
                break
        worker.join()


def _run(seeds, shown):
    verdicts, fallbacks = collections.Counter(), collections.Counter()
    failures, answered = collections.defaultdict(list), 0
    with contextlib.suppress(KeyboardInterrupt):  # What has run is still worth a summary.
        for seed, verdict, more in _results(seeds):
            verdicts[verdict] += 1
            if verdict == _FAILED:
                failures[re.sub(r"\.\d+", ".N", more[0])].append(f"{seed}: {more[1]}")
                print(seed, *more, file=sys.stderr)
            elif more is not None:
                answered += 1
                fallbacks.update(re.sub(r"\b\d+", "N", reason)[:90] for reason in more[:1])
            if verdicts.total() % 5000 == 0:
                print(f"{verdicts.total()} of {len(seeds)} cases", file=sys.stderr)
    for kind, examples in sorted(failures.items()):
        print(f"{len(examples)} x {kind}", *examples[:shown], sep="\n    ")
    seconds = os.times().children_user + os.times().children_system
    print(f"\n{verdicts.total()} cases in {seconds:.0f} s of CPU time")
    for verdict, count in verdicts.most_common():
        print(f"{count:8} {verdict}")
    print(f"\n{answered - fallbacks.total()} of the {answered} that fitted ran natively throughout")
    for reason, count in fallbacks.most_common(8):
        print(f"{count:8} {reason}")
    return not failures and verdicts.total() == len(seeds)


def _show(seed):
    case = draw_case(seed)
    np.set_printoptions(threshold=12, edgeitems=2, linewidth=150)
    print(f"\n{case}")
    try:
        print(*check(case))
    except Disagreement as disagreement:
        trial = disagreement.trial
        print(*disagreement.args, "(natively)" if trial.ours.is_native else trial.ours.calls)
        for name in sorted(trial.differences())[:2]:
            for side, outcome in (("Hasten", trial.ours), ("scikit-learn", trial.stock)):
                print(f"{name}, {side}:", outcome.error or outcome.values.get(name))
        return False
    return True


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", help="estimators, functions or modules")
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--seed", type=int, nargs="+")
    parser.add_argument("--examples", type=int, default=3, help="shown for each kind of failure")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.simplefilter("ignore")
    if options.seed:
        return all([_show(seed) for seed in options.seed])  # noqa: C419
    groups = {name: {name, entry.family} for name, entry in ENTRIES.items()}
    if unknown := set(options.only).difference(*groups.values()):
        parser.error(f"Hasten does not cover {', '.join(sorted(unknown))}")
    names = {name for name in groups if not options.only or groups[name] & set(options.only)}
    seeds = (seed for seed in itertools.count(options.first) if name_of(seed) in names)
    return _run(list(itertools.islice(seeds, options.cases)), options.examples)


if __name__ == "__main__":
    sys.exit(not main())
