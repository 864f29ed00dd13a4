"""Whatever is listed in public_names.txt is a promise. Lines may be added, and none taken out."""

import inspect
import re
from pathlib import Path

import public_names
from support import run_python

import hasten
from hasten._dropin.catalog import CATALOG, FUNCTIONS

HERE = Path(__file__).parent
# MPI then opens no port.
LOCAL = {"FI_PROVIDER": "shm", "UCX_TLS": "self,sm", "HASTEN_FALLBACK": "error"}


def test_the_public_names_are_those_listed():
    found = set(run_python(HERE / "public_names.py", env=LOCAL).stdout.splitlines())
    lines = (HERE / "public_names.txt").read_text(encoding="utf-8").splitlines()
    listed = {line for line in lines if not line.startswith(public_names.absent_modules())}
    assert not listed - found, f"promised, but gone or changed: {sorted(listed - found)}"
    assert not found - listed, f"make these private, or list them: {sorted(found - listed)}"


def test_all_that_is_covered_can_be_had_without_the_patch():
    for name, entry in (CATALOG | FUNCTIONS).items():
        assert name in getattr(hasten, entry.family).__all__


def test_native_options_go_by_keyword():
    """So that more can be added anywhere among them."""
    things = [getattr(hasten.native, name) for name in hasten.native.__all__]
    things = [own for own in things if not (inspect.isclass(own) and issubclass(own, Exception))]
    things += [
        method
        for own in filter(inspect.isclass, things)
        for name, method in inspect.getmembers(own, inspect.isroutine)
        if name[0] != "_" and callable(method)
    ]
    assert not [
        f"{own.__qualname__}({name})"
        for own in things
        for name, parameter in inspect.signature(own).parameters.items()
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        and parameter.default is not parameter.empty
        and name not in ("sample_weight", "Y")
    ]


def test_native_needs_no_scikit_learn():
    page = (HERE.parents[1] / "docs" / "native.md").read_text(encoding="utf-8")
    snippets = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    code = [
        "import sys; sys.modules['sklearn'] = None",
        "import stored_cases; stored_cases.native_objects()",
        *(snippet for snippet in snippets if "over_mpi" not in snippet),
        "native.over_threads(2, lambda ranks: ranks.allreduce(1))",
    ]
    run_python(code="\n".join(code), env=LOCAL, cwd=HERE)


def test_the_native_page_names_every_function():
    page = (HERE.parents[1] / "docs" / "native.md").read_text(encoding="utf-8")
    functions = {n for n in hasten.native.__all__ if inspect.isfunction(getattr(hasten.native, n))}
    rows = "".join(line for line in page.splitlines() if line.startswith("|"))
    assert functions <= set(re.findall(r"`(\w+)`", rows)) <= set(hasten.native.__all__)
