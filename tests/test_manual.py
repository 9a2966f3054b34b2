"""The manual's examples run, and its links and lists are whole."""

import re
from pathlib import Path

import pytest

from focuslock import Check, Reason
from focuslock.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/simulator.md"])
def test_the_python_examples_run(page):
    examples = blocks(page, "python")
    assert examples
    exec("".join(examples), {})


def test_the_simulators_commands_lock():
    (commands,) = blocks("docs/simulator.md", "sh")
    assert [main(line.split()[1:]) for line in commands.splitlines()] == [0, 0]


def test_every_reason_is_explained():
    page = (ROOT / "docs/failures.md").read_text()
    assert [reason for reason in Reason if f"`{reason}`" not in page] == [Reason.LOCKED]
    assert all(f"`{check}`" in page for check in Check)


def test_every_link_leads_somewhere_and_every_page_is_listed():
    links = {
        page: {
            (page.parent / to).resolve()
            for to in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
        }
        for page in PAGES
    }
    assert not [link for found in links.values() for link in found if not link.exists()]
    assert set(PAGES[1:]) <= links[PAGES[0]]
