import re
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_coverage_table_is_current():
    written = (ROOT / "docs" / "coverage.md").read_text(encoding="utf-8")
    assert run_python(ROOT / "tools" / "coverage_table.py").stdout == written, "run `make docs`"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_snippets_run(page, tmp_path):
    # MPI then opens no port.
    env = {"HASTEN_FALLBACK": "error", "FI_PROVIDER": "shm", "UCX_TLS": "self,sm"}
    run_python(code="\n".join(blocks(page, "python")), env=env, cwd=tmp_path)


def test_the_adapter_that_is_shown_is_the_real_one():
    source = (ROOT / "python/hasten/_dropin/adapters/normalizer.py").read_text(encoding="utf-8")
    excerpts = blocks(ROOT / "docs" / "extending.md", "py")
    assert excerpts and all(excerpt in source for excerpt in excerpts)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = (
                re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            )
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {name}#{anchor}"
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_boosting_example_runs(tmp_path):
    printed = run_python(ROOT / "examples" / "boosting.py", tmp_path / "model.json").stdout
    assert float(re.search(r"AUC (\S+),", printed)[1]) > 0.8
