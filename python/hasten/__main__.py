"""`python -m hasten [options] script.py [arguments]` runs a program with scikit-learn patched."""

import argparse
import atexit
import importlib
import os
import runpy
import sys
import tempfile
from typing import Any

import hasten
from hasten._dropin import children
from hasten._record import listen
from hasten._report import Spool


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m hasten",
        usage="%(prog)s [options] (script | -m module) [arguments]",
        description="Run a Python program with scikit-learn's estimators accelerated.",
        allow_abbrev=False,
    )
    parser.add_argument("--device", help="auto, cpu, cuda[:n] or sycl[:gpu|:cpu|:n]")
    parser.add_argument("--threads", type=int, help="how many threads a call may use")
    parser.add_argument(
        "--fallback", choices=["allow", "warn", "error"], help="when a call must step down"
    )
    parser.add_argument(
        "--progress", action="store_const", const=True, help="show a bar on long fits"
    )
    parser.add_argument("--forest-bins", type=int, help="grow forests on so many bins, not exactly")
    parser.add_argument("--timeout", type=float, help="seconds that a rank waits for another")
    parser.add_argument(
        "--report", action="store_true", help="end with a table of where each call ran"
    )
    parser.add_argument(
        "--info", action="store_true", help="print versions, threads, BLAS and devices, and exit"
    )
    parser.add_argument("--version", action="version", version=f"hasten {hasten.__version__}")
    parser.add_argument("-m", dest="module", action="store_true", help="the program is a module")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    return parser


def _start_report() -> Spool:
    descriptor, path = tempfile.mkstemp(prefix="hasten-", suffix=".jsonl")
    os.close(descriptor)
    spool, parent = Spool(path), os.getpid()

    @atexit.register
    def finish() -> None:
        if os.getpid() == parent:
            if not sys.stdout.closed:
                sys.stdout.flush()
            print(f"\n{spool.table()}", file=sys.stderr)
            os.unlink(path)

    listen(spool)
    return spool


def _run(program: str, is_module: bool) -> None:
    if is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
        return
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    if os.path.isdir(program):
        runpy.run_path(program, run_name="__main__")
        return
    # Unlike runpy's, this `__main__` lasts until exit, for the threads and handlers that need it.
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = os.path.abspath(program)
    with open(program, "rb") as source:
        code = compile(source.read(), module.__file__, "exec", dont_inherit=True)
    exec(code, vars(module))


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if options.info and command:
        parser.error("--info takes no program")
    if not options.info and not command:
        parser.error("give a script, or -m and a module")
    if command and not options.module and not os.path.exists(command[0]):
        parser.error(f"cannot open {command[0]!r}: no such file")
    given: dict[str, Any] = {
        name: getattr(options, name)
        for name in ("device", "threads", "fallback", "progress", "forest_bins", "timeout")
    }
    try:
        hasten.set_config(**{name: value for name, value in given.items() if value is not None})
    except ValueError as error:
        parser.error(str(error))
    if options.info:
        print(importlib.import_module("hasten._info").describe())
        return

    hasten.patch()
    children.patch_spawned(_start_report() if options.report else None)
    sys.argv = command
    try:
        _run(command[0], options.module)
    except Exception as error:
        # The traceback starts where it would under plain `python`.
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename in (
            __file__,
            runpy.run_path.__code__.co_filename,
        ):
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(1)


if __name__ == "__main__":
    main()
