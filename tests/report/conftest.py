from html.parser import HTMLParser

import pytest


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.images, self.rows, self.text = set(), [], [], ""
        self._in_cell = False
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.images += [value for name, value in attributes if name == "src"]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("th", "td"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("th", "td")

    def handle_data(self, data):
        data = data.replace("\N{NO-BREAK SPACE}", " ")
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def row(self, first):
        return next(row[1:] for row in self.rows if row[0] == first)


@pytest.fixture(scope="session")
def read_page():
    return Page
