import json
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest

from mrl.book import execution, parameters
from mrl.book.files import CHAPTERS, DATA, ROOT, read_cells
from mrl.book.rendering import find_browser

QUICK = CHAPTERS / "low_pass.ipynb"
A_FIGURE = """
from mrl.book import figures, show
figure, axes = figures.panels()
figures.line(axes, [0, 1], [1.0, 2.0], label="rising")
show.figure(figure, "A line", "It rises.", "Two points.")
"""


def test_every_chapter_is_listed_with_a_seed_and_valid_defaults(command):
    assert command("run", "--list").count("seed = 0") == len(list(CHAPTERS.glob("*.ipynb")))
    for path in CHAPTERS.glob("*.ipynb"):
        defaults = {name: known.default for name, known in parameters.parameters(path).items()}
        typed = [(name, str(value)) for name, value in defaults.items()]
        assert parameters.checked_parameters(path, typed) == defaults


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bandits"], "Did you mean 'bandit'"),
        (["bandit", "-p", "momentun", "0.5"], "Did you mean 'momentum'"),
        (["bandit", "-p", "momentum", "1"], "below 1"),
        (["bandit", "-p", "momentum", "nan"], "momentum must be"),
        (["bandit", "-p", "momentum", ".nan"], "momentum must be"),
        (["bandit", "-p", "runs", "0"], "runs must be a whole number"),
        (["bandit", "-p", "runs", "many"], "runs must be a whole number"),
        (["bandit", "-p", "runs", "5", "-p", "runs", "6"], "twice"),
    ],
)
def test_a_bad_parameter_is_refused_before_any_work(command, tmp_path, arguments, cause):
    assert cause in command("run", *arguments, "--out", "out", status=2)
    assert not (tmp_path / "out").exists()


def test_a_varied_chapter_has_new_results_and_no_stale_findings(command, tmp_path):
    before = QUICK.read_bytes()
    command("run", "1", "-p", "momentum", "3e-1", "--out", "mes résultats")
    page = (tmp_path / "mes résultats/low_pass/index.html").read_text(encoding="utf-8")
    default = parameters.parameters(QUICK)["momentum"].default
    assert "β = 0.3" in page and f"momentum 0.3 (the book’s is {default})" in page
    assert 'class="mrl-caption"' in page and 'class="mrl-caption"><strong>' not in page
    notebook = nbformat.read(tmp_path / "mes résultats/low_pass.ipynb", 4)
    prose = "".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert r"\tag{1}" in prose and "}`" not in prose
    answers = [cell["source"].partition(":class: dropdown\n")[2] for cell in read_cells(QUICK)]
    assert any(answers) and not any(answer[:25] in prose for answer in answers if answer)
    assert QUICK.read_bytes() == before


def test_only_pages_that_mrl_made_are_replaced(command, tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/mine.txt").touch()
    assert "not made by mrl" in command("reproduce", "--out", ".", status=2)
    (tmp_path / "book.pdf").touch()
    if find_browser():
        assert "not made by mrl" in command("pdf", "--out", ".", status=2)
    (tmp_path / "mood.ipynb").touch()
    assert "not made by mrl" in command("run", "mood", "--out", ".", status=2)
    assert "stored chapters" in command("run", "bandit", "--out", CHAPTERS, status=2)


@pytest.fixture(scope="module")
def small_chapter(tmp_path_factory):
    path = tmp_path_factory.mktemp("chapters") / "small.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(A_FIGURE)]), path)
    assert execution.refresh([path]) == [path]
    return path


def test_a_second_refresh_changes_no_byte(small_chapter):
    assert execution.refresh([small_chapter]) == []


def strip(notebook):
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)


def change_a_figure(notebook):
    notebook["cells"][0]["source"] = A_FIGURE.replace("1.0,", "1.01,")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (strip, "small has no stored outputs"),
        (change_a_figure, "(rising), y[0]: stored 1, now 1.01"),
    ],
)
def test_nbval_notices(tmp_path, small_chapter, damage, message):
    notebook = json.loads(small_chapter.read_bytes())
    damage(notebook)
    (tmp_path / small_chapter.name).write_text(json.dumps(notebook))
    shutil.copy(ROOT / "conftest.py", tmp_path)
    pytest_ = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-x", "--color=no"]
    done = subprocess.run(pytest_, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stdout


def test_the_wheel_carries_the_book(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = "from mrl.book import files; print(files.DATA, len(files.chapter_names()))"
    folder, count = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    ).split()
    assert folder == str(tmp_path.resolve() / "mrl/_book/data")
    assert int(count) == len(list(CHAPTERS.glob("*.ipynb")))
    assert len(list((tmp_path / "mrl/_book/data").rglob("*.nc"))) == len(list(DATA.rglob("*.nc")))
    assert (tmp_path / "mrl/book/templates/layout.html").exists()
