"""What the book adds to Sphinx."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.docutils import SphinxDirective

from mrl.book.claims import Verdict, tally
from mrl.book.files import chapter_names, read_cells

WORD_COUNTS: dict[str, Counter[str]] = {}  # for each page


def _claims(notebook: Path, kind: str) -> Iterator[tuple[dict[str, str], str]]:
    for cell in read_cells(notebook):
        for output in cell.get("outputs", ()):
            claim = output.get("metadata", {}).get("claim")
            if claim and claim["kind"] == kind:
                yield claim, "".join(output["data"]["text/html"])


class Scorecard(SphinxDirective):
    """Gathers the chapters' claims of one kind, each linked to its evidence."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        rows, verdicts = "", []
        for name in chapter_names():
            page = "" if self.env.app.builder.name == "singlehtml" else f"{name}.html"
            notebook = Path(self.env.srcdir, "chapters", f"{name}.ipynb")
            for claim, html in _claims(notebook, self.arguments[0]):
                anchor = f"claim-{escape(claim['key'])}"
                html = html.replace(f' id="{anchor}"', "").replace("</strong>", "</a>")
                rows += html.replace("<strong>", f'<a href="{page}#{anchor}">')
                verdicts.append(Verdict(claim["verdict"]))
        html = f'<p>{tally(verdicts)}</p><div class="mrl-scorecard">{rows}</div>' if rows else ""
        return [nodes.raw("", html, format="html")]


def _add_folders(app: Sphinx, config: Config) -> None:
    config.html_static_path.append(str(Path(__file__).with_name("static")))
    config.templates_path.append(str(Path(__file__).with_name("templates")))


def _name_silent_cells(app: Sphinx, page: nodes.document) -> None:
    """A folded cell that shows nothing should not look as though its result were missing."""
    for cell in page.findall(nodes.container):
        shows = any(
            part.get("nb_element") == "cell_code_output" and part.children
            for part in cell.findall(nodes.container)
        )
        if cell.get("hide_mode") == "input" and not shows:
            cell["prompt_show"], cell["prompt_hide"] = "Show the set-up", "Hide the set-up"


def _count_words(app: Sphinx, name: str, template: str, context: Any, page: Any) -> None:
    """Sphinx's index holds only stems, so tell the search page how often prose uses each word."""
    if page:
        prose = page.findall(lambda node: isinstance(node, nodes.paragraph | nodes.title))
        WORD_COUNTS[name] = Counter(re.findall(r"\w+", " ".join(p.astext() for p in prose).lower()))
    elif name == "search":  # it is written last
        app.add_js_file(None, body=f"const WORD_COUNTS = {json.dumps(WORD_COUNTS)};")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("scorecard", Scorecard)
    app.connect("config-inited", _add_folders)
    app.connect("doctree-read", _name_silent_cells)
    app.connect("html-page-context", _count_words)
    app.add_css_file("book.css")
    app.add_css_file("print.css", media="print")
    app.add_js_file("book.js", defer="defer")
    return {"parallel_read_safe": True}
