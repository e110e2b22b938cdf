"""A bar that was not measured must look different from one that was."""

from labproof.lesson import bar_figure

BARS = {"mine (measured)": 1200.0, "theirs (quoted)": 2.0, "a guess": 3.0}


def hatched_bars(figure):
    bars = zip(BARS, figure.axes[0].patches, strict=True)
    return [name for name, bar in bars if bar.get_hatch()]


def test_the_named_bars_are_hatched():
    assert hatched_bars(bar_figure("t", "x", BARS, unmeasured=["a guess"])) == ["a guess"]


def test_no_bar_is_hatched_when_none_is_named():
    assert hatched_bars(bar_figure("t", "x", BARS, unmeasured=[])) == []


def test_a_released_notebooks_bars_are_hatched_by_their_words():
    assert hatched_bars(bar_figure("t", "x", BARS)) == ["theirs (quoted)"]


def test_each_bar_shows_its_value():
    labels = bar_figure("t", "x", BARS, digits=2).axes[0].texts
    assert [label.get_text().strip() for label in labels] == ["1,200.00", "2.00", "3.00"]
