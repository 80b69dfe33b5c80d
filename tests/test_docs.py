import re
import shlex
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli):
    matplotlib.use("agg")
    text = page.read_text(encoding="utf-8")
    for language, file, example in re.findall(r'```(\w*)(?: title="(.*?)")?\n(.*?)```', text, re.DOTALL):
        if file:
            Path(file).write_text(example)
        elif language == "python":
            exec(example, {"__name__": "example"})
        elif language == "sh":
            for line in example.splitlines():
                assert cli(*shlex.split(line, comments=True)[1:]).status == 0, line
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)", text)):
        assert (linked := page.parent / (target or page.name)).exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower()
