import re
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).resolve().parents[2]


def test_the_coverage_table_is_current():
    written = (ROOT / "docs" / "coverage.md").read_text(encoding="utf-8")
    assert run_python(ROOT / "tools" / "coverage_table.py").stdout == written, "run `make docs`"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in ("usage", "boosting", "trees", "clusters", "functions", "migrating")
        ),
    ],
)
def test_the_snippets_run(page, tmp_path):
    snippets = re.findall(
        r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert snippets
    # MPI then opens no port.
    env = {"HASTEN_FALLBACK": "error", "FI_PROVIDER": "shm", "UCX_TLS": "self,sm"}
    run_python(code="\n".join(snippets), env=env, cwd=tmp_path)


def test_the_boosting_example_runs(tmp_path):
    printed = run_python(ROOT / "examples" / "boosting.py", tmp_path / "model.json").stdout
    assert float(re.search(r"AUC (\S+),", printed)[1]) > 0.8
