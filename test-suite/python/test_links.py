"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import re
import unittest

from harness import ROOT

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#+ +(.*\S)", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)\)")


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    headings = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


class Links(unittest.TestCase):
    def test_every_link_resolves(self):
        pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("test-suite/**/*.md")]
        links = [
            (page, link)
            for page in pages
            for link in RELATIVE_LINK.findall(CODE.sub("", prose(page)))
        ]
        self.assertGreater(len(links), len(pages))
        broken = [
            f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(page, link)
        ]
        if broken:
            self.fail("\n".join(["broken links:", *broken]))
