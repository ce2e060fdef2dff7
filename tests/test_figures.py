import gzip
import json
import re
from base64 import b64decode
from itertools import pairwise
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
import seaborn as sns
import xarray as xr

from mrl.book import figures, records, show
from mrl.book.files import CHAPTERS, VARIED


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(show, "publish_display_data", lambda data, *_: outputs.append(data))
    return outputs


def plot(draw, **limits):
    figure, axes = figures.panels()
    draw(axes)
    axes.set(**limits)
    return figure


def rising(axes):
    axes.plot([0, 1, 2], [1, 2, 30])


@pytest.mark.parametrize(
    ("draw", "limits"),
    [
        (rising, {"ylim": (0, 5)}),
        (rising, {"xlim": (0.5, 2)}),
        (lambda axes: axes.scatter([0, 1], [1, 30]), {"ylim": (0, 5)}),
        (lambda axes: axes.bar([0, 1], [1, 30]), {"ylim": (0, 5)}),
        (lambda axes: axes.barh([0, 1], [1, 30]), {"xlim": (0, 5)}),
        (lambda axes: axes.plot([1, 2, np.inf]), {}),
        (lambda axes: axes.plot([1, 2, 0]), {"yscale": "log"}),
    ],
)
def test_data_off_the_axes_fail_unless_the_caption_tells_of_them(shown, draw, limits):
    figure = plot(draw, **limits)
    with pytest.raises(AssertionError, match="'A plot' has data off its axes: panel 1"):
        show.figure(figure, "A plot", "", "")
    show.figure(figure, "A plot", "", "Ten runs.", clipped="One run diverges.")
    assert "Ten runs. One run diverges." in shown[-1]["text/html"]


def test_an_empty_panel_fails_even_with_an_excuse():
    with pytest.raises(AssertionError, match="3 of 3 points"):
        show.figure(plot(rising, ylim=(50, 60)), "A plot", "", "", clipped="It is meant.")


def test_every_frame_of_a_slider_is_checked():
    figure, axes = figures.panels()
    axes.set(ylim=(0, 5))

    def draw(height):
        axes.plot([0, height], label="height")

    with pytest.raises(AssertionError, match=r"the first at \(1, 9\)"):
        show.figure(figure, "A plot", "", "", draw=draw, sliders={"height": [1, 9, 2]})


def test_with_other_parameters_the_caption_warns_instead(shown, monkeypatch):
    monkeypatch.setenv(VARIED, "1")
    show.figure(plot(rising, ylim=(0, 5)), "A plot", "", "")
    assert "some data lie off the axes" in shown[-1]["text/html"]


@pytest.mark.parametrize("draw", [sns.barplot, sns.scatterplot, sns.lineplot])
def test_seaborn_figures_are_shown_and_recorded(shown, draw):
    def numbers(top):
        figure = plot(lambda axes: draw(x=[0, 1, 2], y=[1.0, 2.0, top], ax=axes))
        figure.axes[0].axhline(1.5)
        show.figure(figure, "A plot", "", "")
        return np.concatenate([np.ravel(s.values) for _, s in records.numbers_in(figure)])

    assert not np.array_equal(numbers(3.0), numbers(4.0), equal_nan=True)


def test_a_legend_takes_as_many_columns_as_fit():
    figure = plot(lambda axes: [axes.plot([0], label=f"a rather long name {i}") for i in range(6)])
    figures.legend(figure)
    (legend,) = figure.legends
    assert figure.bbox.width / 2 < legend.get_window_extent().width <= figure.bbox.width


def test_labels_keep_the_order_of_their_curves_and_do_not_overlap():
    ends = {"a": 1.0, "b": 1.001, "a name that takes two lines": 0.999, "far": 0.0}
    figure = plot(lambda axes: [axes.plot([0, end], label=name) for name, end in ends.items()])
    figures.label_curves(figure.axes[0])
    figure.draw_without_rendering()
    texts = figure.axes[0].texts
    assert [" ".join(text.get_text().split()) for text in texts] == sorted(ends, key=ends.get)
    boxes = [text.get_window_extent() for text in texts]
    assert all(below.y1 <= above.y0 for below, above in pairwise(boxes))


def test_each_frame_holds_its_own_marks_and_every_point_of_its_trail(shown):
    figure, axes = figures.panels()
    tints = {(0, 0): "#000011", (0, 1): "#000022", (1, 0): "#000033", (1, 1): "#000044"}

    def draw(first, second):
        figures.trail(axes, range(200), np.zeros(200), color=tints[first, second])

    sliders = {"first": [0, 1], "second": [0, 1]}
    show.figure(figure, "A", "", "", draw=draw, sliders=sliders, start={"first": 0}, play="step")
    html = shown[0]["text/html"]
    assert re.findall(r"stroke: %23(0000[1-4]+)", html) == ["000022"]
    for layers in json.loads(gzip.decompress(b64decode(re.search('frames="(.*?)"', html)[1]))):
        for frame, tint in enumerate(tints.values()):
            (marks,) = (part for only, part in layers if only == frame)
            assert tint in marks and marks.count(" L ") == 199
            fromstring("".join(part for only, part in layers if only in (None, frame)))


def test_panels_lie_side_by_side_on_a_laptop_and_are_stacked_on_a_phone(shown):
    figure, (left, right) = figures.panels(2, sharey=True)
    left.set_ylabel("regret")
    show.figure(figure, "Two panels", "", "")
    phone, laptop = map(int, re.findall(r' width="(\d+)"', shown[0]["text/html"]))
    assert phone < 500 and laptop > 780
    assert right.get_position().y1 < left.get_position().y0 and right.get_ylabel() == "regret"


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        ((0.98, 0.97, 0.99), "0.98 [0.97, 0.99]"),
        ((0.981, 0.979, 0.983), "0.981 [0.979, 0.983]"),
        ((0.98, 0.979999, 0.980001), "0.98"),
    ],
)
def test_an_interval_never_has_equal_ends(shown, estimate, text):
    show.glue(ratio=show.Estimate(*estimate))
    assert list(shown[0].values()) == [repr(text)]


def test_a_chapter_imports_only_the_package_and_show():
    for path in CHAPTERS.glob("*.ipynb"):
        ours = set(
            re.findall(r'"\s*((?:from|import) mrl.*?)(?:\\n)?",?\n', path.read_text("utf-8"))
        )
        assert {line.replace("fitted, ", "") for line in ours} - {"import mrl"} == {
            "from mrl.book import show"
        }, path.name


def test_a_heatmap_slants_long_names_and_not_short_ones():
    def slants(names):
        table = xr.DataArray(np.eye(2), {"true": names, "found": names})
        (axes,) = plot(lambda axes: figures.heatmap(axes, table)).axes
        return {name.get_rotation() for name in axes.get_xticklabels()}

    assert slants(["actor-critic", "Q-learning"]) == {35} and slants([0.5, 0.99]) == {0}
