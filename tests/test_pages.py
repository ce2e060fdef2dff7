"""Open the rendered pages in real browsers, and use them as a reader would."""

import json
import re
import shutil
import subprocess
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from queue import Queue
from threading import Thread
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

import mrl.td
from mrl.book.execution import descendants, kill
from mrl.book.figures import colour
from mrl.book.files import CHAPTERS, chapter_names
from mrl.book.rendering import OFFLINE, find_browser, render_book

pytestmark = pytest.mark.skipif(not find_browser(), reason="no Chromium on PATH to open the pages")
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
PHONE, LAPTOP = {"width": 390, "height": 780}, {"width": 1280, "height": 800}
FIND_FAULTS = Path(__file__).with_name("page_faults.js").read_text("utf-8")
PAGES = [
    "index",
    *sorted(f"chapters/{p.stem}" for p in CHAPTERS.iterdir() if p.suffix in (".md", ".ipynb")),
]


@cache
def text_of(path):
    return path.read_text("utf-8")


def chapters_with(text):
    return [
        f"chapters/{name}"
        for name in chapter_names()
        if text in text_of(CHAPTERS / f"{name}.ipynb")
    ]


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    return render_book(tmp_path_factory.mktemp("book"), rerun=False).parent


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=list(OFFLINE))
        yield browser.new_context(viewport=PHONE, offline=True)
        browser.close()


@pytest.fixture
def served(book):
    """The book's address on this machine, and a queue of whatever its pages post there."""
    posted = Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=book)) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", posted
        server.shutdown()


@pytest.fixture
def page(chromium):
    with chromium.new_page() as opened:
        yield opened


def settle(page):
    page.wait_for_selector("html[data-laid-out]", state="attached")


def visit(page, book, name):
    page.goto((book / f"{name}.html").as_uri())
    settle(page)


def faults(page):
    found = []
    for size in (PHONE, LAPTOP):
        page.set_viewport_size(size)
        found += page.evaluate(FIND_FAULTS)
    return found


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_offline_on_a_phone_and_a_laptop(book, page, name):
    found, requests = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: found.append(f"error in a script: {error}"))
    page.on("console", lambda said: said.type == "error" and found.append(f"logged: {said.text}"))
    visit(page, book, name)
    found += faults(page)
    found += [f"request to {url}" for url in requests if not url.startswith(("file:", "data:"))]
    loaded = {Path(url2pathname(urlsplit(url).path)) for url in requests if url.startswith("file:")}
    if (size := sum(path.stat().st_size for path in loaded)) > 3_000_000:
        found.append(f"it loads {size:,} bytes")
    for link in map(urlsplit, set(page.evaluate("[...document.links].map(a => a.href)"))):
        target, anchor = Path(url2pathname(link.path)), f'id="{unquote(link.fragment)}"'
        if link.scheme == "file" and (
            not target.exists() or (link.fragment and anchor not in text_of(target))
        ):
            found.append(f"broken link to {link.geturl()}")
    assert not found, "\n".join([f"On {name}:", *found])


@pytest.mark.skipif(not FIREFOX, reason="no Firefox on PATH")
def test_pages_are_whole_in_firefox(book, served, tmp_path):
    """Playwright cannot drive an ordinary Firefox, so a page of ours opens the others."""
    address, posted = served
    names = ["index", "chapters/api", *chapters_with("mrl-slider")[:2]]
    tour = Path(__file__).with_name("page_tour.html").read_text("utf-8")
    given = f"const pages = {json.dumps(names)}, findFaults = {json.dumps(FIND_FAULTS)};"
    (book / "tour.html").write_text(f"<script>{given}</script>{tour}", "utf-8")
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);')
    earlier = descendants()
    command = [FIREFOX, "--headless", "--no-remote", "--profile", tmp_path, f"{address}/tour.html"]
    with subprocess.Popen(command):
        try:
            found = {name: posted.get(timeout=90) for name in names}
        finally:
            kill(descendants() - earlier)
    lines = [f"On {name}: {fault}" for name in names for fault in found[name]]
    assert not lines, "\n".join(lines)


def test_each_kind_of_fault_is_noticed(book, page):
    wide = f"<table><tr><td></td></tr><tr><td>{'x' * 200}</td></tr></table>"
    tiny = "<svg xmlns='http://www.w3.org/2000/svg' width='300pt' id='scale(0.05 -0.05)'/>"
    samples = {
        "broken image": '<img alt="no picture" src="data:,">',
        "no alt text": '<img src="data:,">',
        "figure labels": f'<img class="mrl-figure" src="data:image/svg+xml,{tiny}">',
        "bad maths": r'<div class="math">\[\nonsense\]</div>',
        "unrendered maths": '<div class="math">x</div>',
        "equation too wide": rf'<div class="math">\[{"x + " * 20}y\]</div>',
        "stray markup": "<p>{glue:text}</p>",
        "raw Python": '<p class="mrl-caption">At [0.1, 0.2, 0.5]</p>',
        "code wrapped": '<pre style="white-space: pre-wrap">x</pre>',
        "line of code too long": f"<pre>{'x' * 120}</pre>",
        "table too wide": f'<div class="mrl-table">{wide}</div>',
        "table scrolls unseen": f'<div class="output" style="overflow: auto">{wide}</div>',
        "slider without": '<input type="range">',
        "code with no": '<div class="tag_hide-input"><summary>Show the code</summary><pre></div>',
        "claim touches": '<hr style="margin: 0"><div class="mrl-claim" style="margin: 0">x</div>',
        "constant in place": '<p class="sig"><span class="default_value">DEFAULT_RANK</span></p>',
        "sideways scrolling": f"<p>{'x' * 90}</p>",
    }
    visit(page, book, chapters_with("$$")[0])
    page.evaluate(
        """async html => {
          const article = document.querySelector("article");
          article.innerHTML = html;
          await MathJax.typesetPromise([article]);
        }""",
        "".join(f"<div>{sample}</div>" for sample in samples.values()),
    )
    found = faults(page)
    assert [kind for kind in samples if not any(line.startswith(kind) for line in found)] == []


def test_the_drawers_open_on_a_phone_and_close_on_a_choice(book, page):
    visit(page, book, "index")
    chapters, contents = page.locator(".bd-sidebar-primary"), page.locator(".bd-sidebar-secondary")
    expect(chapters).to_be_hidden()
    page.locator(".primary-toggle:visible").first.click()
    chapters.locator(f"a[href$='{chapter_names()[0]}.html']").click()
    page.wait_for_url(f"**/{chapter_names()[0]}.html")
    settle(page)
    page.locator(".secondary-toggle:visible").first.click()
    contents.locator("a").last.click()
    expect(contents).to_be_hidden()


@pytest.mark.parametrize("drawer", ["primary", "secondary"])
def test_closing_a_drawer_leaves_the_reader_in_place(book, page, drawer):
    visit(page, book, "chapters/bandit")
    page.evaluate("scrollTo(0, 2000)")
    toggle, panel = page.locator(f".{drawer}-toggle:visible").first, f".bd-sidebar-{drawer}"
    box = toggle.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(panel)).to_be_visible()
    page.mouse.click(385 if drawer == "primary" else 5, 400)
    expect(page.locator(panel)).to_be_hidden()
    page.wait_for_function("document.getAnimations().length === 0")
    assert page.evaluate("scrollY") == 2000


def test_code_too_wide_for_a_phone_says_that_it_scrolls(book, page):
    visit(page, book, "chapters/bandit")
    loop = page.locator("pre", has_text="def play")
    assert "Scroll" in loop.evaluate("code => getComputedStyle(code, '::before').content")


def test_a_figure_plays_by_keyboard_and_prints_without_its_controls(book, page):
    visit(page, book, "chapters/low_pass")
    player = page.locator(".mrl-slider:has(.mrl-clock)").first
    picture = player.locator("img")
    whole = picture.screenshot()
    player.get_by_role("button", name="Play").press("Enter")
    player.get_by_role("button", name="Pause").press("Enter")
    expect(player.locator(".mrl-clock")).to_have_attribute("aria-valuetext", re.compile(r"^\d$"))
    assert picture.screenshot() != whole
    page.emulate_media(media="print")
    expect(picture).to_be_visible()
    expect(player.locator("input:visible, .mrl-control button:visible")).to_have_count(0)


def test_methods_stay_visible_and_apart_in_the_dark_theme(book, page):
    visit(page, book, "index")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")

    def seen(tint):
        svg = f"<svg xmlns='http://www.w3.org/2000/svg' style='background: {tint}'/>"
        swatch = f'<img class="mrl-figure" src="data:image/svg+xml,{quote(svg)}">'
        page.locator("article").evaluate("(article, html) => article.innerHTML = html", swatch)
        return imread(BytesIO(page.locator("article img").screenshot()))[20, 20, :3]

    def lightness(tint):  # as the accessibility guidelines compare it
        return seen(tint) ** 2.2 @ [0.2126, 0.7152, 0.0722] + 0.05

    for name in ("sticky_q_learning", "momentum", "mood"):
        assert lightness(colour(name)) > 3 * lightness("white"), name
    for one, other in (("momentum", "Adam with replay"), ("mood", "oracle")):
        assert abs(seen(colour(one)) - seen(colour(other))).max() > 0.3, (one, other)


def test_the_bibliography_is_labelled_by_numbers(book, page):
    visit(page, book, "chapters/bibliography")
    labels = page.locator(".citation .label").all_text_contents()
    assert labels and labels == [f"[{n + 1}]" for n in range(len(labels))]


@pytest.mark.parametrize("name", chapters_with("mrl-slider"))
def test_a_slider_changes_its_figure_and_announces_its_value(book, page, name):
    visit(page, book, name)
    for player in page.locator(".mrl-slider:visible").all():
        for control in player.locator(".mrl-control").all():
            slider, seen = control.get_by_role("slider"), []
            labels = json.loads(slider.get_attribute("data-labels"))
            for key, label in (("Home", labels[0]), ("End", labels[-1])):
                slider.press(key)
                expect(slider).to_have_attribute("aria-valuetext", label)
                expect(control.locator(".mrl-value")).to_have_text(label)
                player.locator("img").evaluate("image => image.decode()")
                seen.append(player.locator("img").screenshot())
            assert seen[0] != seen[1]


def test_a_figure_suits_the_dark_theme_and_can_be_enlarged(book, page):
    visit(page, book, "index")
    figure = page.locator("img.mrl-figure").first
    assert imread(BytesIO(figure.screenshot()))[..., :3].mean() > 0.7
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    assert imread(BytesIO(figure.screenshot()))[..., :3].mean() < 0.3
    page.locator(".mrl-enlarge").first.press("Enter")
    assert page.locator("dialog img").bounding_box()["width"] > 1.8 * figure.bounding_box()["width"]
    page.keyboard.press("Escape")
    expect(page.locator("dialog img")).to_have_count(0)


def test_the_scorecard_has_every_claim_and_its_links_land_on_their_claims(book, page):
    visit(page, book, "chapters/scorecard")
    stored = sum(text_of(path).count('"verdict": ') for path in CHAPTERS.glob("*.ipynb"))
    expect(page.locator(".mrl-claim:visible")).to_have_count(stored)
    link = page.locator(".mrl-scorecard a").last
    statement = link.text_content()
    link.click()
    page.wait_for_url("**#claim-*")
    settle(page)
    claim = page.locator(".mrl-claim:target")
    expect(claim).to_contain_text(statement)
    expect(claim).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    assert 55 < claim.bounding_box()["y"] < 75  # just under the bar at the top
    page.go_back()
    expect(link).to_be_in_viewport()


def test_a_copy_button_leaves_out_prompts_and_output(book, page):
    visit(page, book, "chapters/command_line")
    page.evaluate("addEventListener('copy', event => window.copied = event.target.value)")
    block = page.locator(".highlight-console").first
    block.locator(".copybtn").dispatch_event("click")
    lines = block.locator("pre").text_content().splitlines()
    commands = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    assert len(commands) < len(lines) and page.evaluate("copied").splitlines() == commands


def test_search_finds_each_optimiser_and_quotes_only_the_text(chromium, served):
    with chromium.browser.new_page() as page:
        page.goto(f"{served[0]}/search.html?q=momentum")
        expect(page.locator(".search-summary")).to_contain_text("found", timeout=30_000)
        page.wait_for_load_state("networkidle")
        excerpts = page.locator("p.context").all_text_contents()
        assert len(excerpts) > 5
        assert [e for e in excerpts if re.search(r"\\[(\[a-z]|Show the|\.ipynb\s+\.pdf", e)] == []
        names = {*mrl.td.__all__, *re.findall(r"`([a-z]\w+)`", text_of(CHAPTERS / "methods.md"))}
        finds = "name => Search._performSearch(...Search._parseQuery(name)).length"
        assert [name for name in names if not page.evaluate(finds, name)] == []


def test_search_puts_the_very_word_before_others_of_its_stem(chromium, served):
    with chromium.browser.new_page() as page:
        page.goto(f"{served[0]}/search.html?q=missing")
        expect(page.locator(".search-summary")).to_contain_text("found", timeout=30_000)
        page.wait_for_load_state("networkidle")
        excerpts = page.locator("p.context").all_text_contents()
        exact = ["missing" in excerpt.lower() for excerpt in excerpts]
        assert exact[0] and not exact[-1] and exact == sorted(exact, reverse=True)
        assert "fitting_guide" in page.locator("ul.search a").first.get_attribute("href")
        assert [excerpt for excerpt in excerpts if re.search(r"show\.\w+\(", excerpt)] == []


@pytest.mark.parametrize("name", chapter_names())
def test_a_downloaded_notebook_is_plain_and_numbered_as_its_page(book, name):
    page = text_of(book / f"chapters/{name}.html")
    download = re.search(r'href="\.\./(_sources/[^"]+\.ipynb)"', page)[1]
    cells = nbformat.read(book / download, 4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.findall(r"\{[\w:-]+\}`.*|(?:```|:::)\{.*|\$\$ *\(.*", prose) == []
    assert re.findall(r"\\tag\{(.+?)\}", prose) == re.findall(r'"eqno">\((.+?)\)', page)
    glued = re.findall(r'title="glued: \w+">([^<]*)', prose)
    assert glued == re.findall(r'"pasted-text">([^<]*)', page)
