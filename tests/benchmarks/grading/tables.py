"""Printing the figures."""

from statistics import median


def print_head(*titles):
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def spread(values):
    """Such as `12.1 (11.8 to 13.0)`."""
    digits = 0 if median(values) >= 100 else 1 if median(values) >= 3 else 2
    middle, least, most = (f"{pick(values):,.{digits}f}" for pick in (median, min, max))
    return f"{middle} ({least} to {most})" if len(values) > 1 else f"{middle} (one run)"


def times_faster(theirs, ours):
    return f"{median(theirs) / median(ours):.1f}"


def how_timed(sample, size):
    return "timed in full" if sample == size else f"scaled from {sample}"


def on_the_line(size, one_point, another):
    """Return the seconds for `size` on the line through two points of (size, seconds)."""
    (fewer, shorter), (more, longer) = one_point, another
    return longer + (size - more) * (longer - shorter) / (more - fewer)
