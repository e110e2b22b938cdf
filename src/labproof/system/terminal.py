"""Printing text that a student chose, such as a file's name."""


def printable(line: str) -> str:
    """Spell out what a terminal would act on or choke on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
