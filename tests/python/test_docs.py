import re
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).resolve().parents[2]


def test_the_coverage_table_is_current():
    written = (ROOT / "docs" / "coverage.md").read_text(encoding="utf-8")
    assert run_python(ROOT / "tools" / "coverage_table.py").stdout == written, "run `make docs`"


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_snippets_run(page):
    snippets = re.findall(
        r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert snippets
    run_python(code="\n".join(snippets), env={"HASTEN_FALLBACK": "error"})
