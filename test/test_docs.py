"""The docs' tables of settings are made from the settings. Run this file to rewrite them."""

import re
from pathlib import Path

import pytest

from sold2_ros.clouds.settings import MatchSetup, Scoring, Thresholds
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.lines.settings import Settings, Setup
from sold2_ros.nodes.common.settings import Startup, Timeouts
from sold2_ros.pipelines.lines.settings import (
    Description,
    Geometry,
    MapOutput,
    MarkerStyle,
    Origin,
    Placement,
    Region,
    Transports,
)
from sold2_ros.runtime.threads import Threads
from sold2_ros.setting import specs
from sold2_ros.training.descriptor.recipe import DescriptorRecipe
from sold2_ros.training.recipe import Recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINE_SETTINGS = (
    Settings,
    Setup,
    Description,
    Transports,
    Region,
    Geometry,
    Origin,
    MarkerStyle,
    Recipe,
    DescriptorRecipe,
)
MATCH_SETTINGS = (MatchSetup, Scoring, Thresholds)
NODE_SETTINGS = (Startup, Threads, Timeouts)
MAP_SETTINGS = (Placement, MapSettings, MapOutput)
GROUPS = {group.__name__: group for group in (*LINE_SETTINGS, *MAP_SETTINGS, *MATCH_SETTINGS, *NODE_SETTINGS)}

MARKED_TABLE = re.compile(r"<!-- (?P<groups>[\w ]+) -->\n(\|.*\n)*")
CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)
INLINE_CODE = re.compile(r"`[^`\n]+`")
LOCAL_LINK = re.compile(r"\]\((?!https:)([^)]+)\)")
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)

for_every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def current_table(marked_table):
    lines = [f"<!-- {marked_table['groups']} -->", "| Name | Default | Values | |", "|---|---|---|---|"]
    for group in marked_table["groups"].split():
        for name, spec in specs(GROUPS[group]).items():
            lines.append(f"| `{name}` | {spec.shown} | {spec.allowed} | {spec.help} |")
    return "\n".join(lines) + "\n"


def with_current_tables(text):
    return MARKED_TABLE.sub(current_table, text)


def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """The name that GitHub gives to each heading, for use after the # of a link."""
    headings = HEADING.findall(prose_of(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@for_every_page
def test_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert text == with_current_tables(text)


@for_every_page
def test_links_lead_to_a_file_and_a_heading(page):
    for link in LOCAL_LINK.findall(INLINE_CODE.sub("", prose_of(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors_of(target), link


def test_the_readme_links_to_every_page():
    readme = prose_of(ROOT / "README.md")
    for page in ROOT.glob("docs/*.md"):
        assert f"](docs/{page.name})" in readme


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
