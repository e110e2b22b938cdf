"""Each lab in JupyterLab, with its exercises solved: one cell interrupted, every control moved.

Each test leaves `NAME.ipynb` as it was saved, and a picture of each box of controls, in its folder.
"""

import re

import nbformat
import pytest

from labproof.labs import all_labs
from labproof.student.workspace import fill_workspace
from support.browser import chromium, jupyterlab
from support.commands import conda_environment
from support.exercises import cases_of, exercise_cells, exercises_of, solved_notebook
from support.notebook_page import NotebookPage, draw_every_cell
from support.proofs import verdict_on

TYPED = "Penguins queue for the ferry."
# Notes in the page whether a box has said that it is working, which may last only a moment.
WATCH_FOR_WORK = """box => {
    box.hasWorked = false;
    const note = () => box.hasWorked ||= box.textContent.includes("Working...");
    new MutationObserver(note).observe(box, {subtree: true, childList: true});
}"""
IS_DONE = "box => box.hasWorked && !box.textContent.includes('Working...')"
# A screenshot would tell as much, but it has the whole page drawn.
PIXELS = """async picture => {
    await picture.decode();
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [picture.naturalWidth, picture.naturalHeight];
    canvas.getContext("2d").drawImage(picture, 0, 0);
    return canvas.toDataURL();
}"""


def write_solved(lab, folder):
    notebook = solved_notebook(lab)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    for name, value in {"student": "ab12", **cases_of(lab).PARAMETERS}.items():
        cell.source += f"\n{name} = {value!r}"
    fill_workspace(folder)
    nbformat.write(notebook, folder / "labs" / f"{lab}.ipynb")
    return notebook


def write_each_prediction(notebook):
    """Return how many there are."""
    boxes = notebook.page.locator(".labproof-prediction").all()
    for box in boxes:
        if box.get_by_role("radio").count():
            box.get_by_role("radio").last.check()
        else:
            box.get_by_role("textbox").fill("3")
            box.get_by_role("textbox").press("Enter")
        box.get_by_text("Written down.").wait_for()
        box.get_by_role("button", name="Skip").click()  # too late to change anything
    return len(boxes)


def move(control):
    kind = control.evaluate("control => control.type ?? 'slider'")
    if kind == "slider":
        is_lowest = control.get_attribute("aria-valuenow") == control.get_attribute("aria-valuemin")
        control.press("End" if is_lowest else "Home")
    elif kind == "select-one":
        control.select_option(index=control.evaluate("s => (s.selectedIndex + 1) % s.length"))
    elif kind == "checkbox":
        control.click()
    else:
        control.fill(f"{TYPED} {control.input_value()}")
        control.press("Enter")


def shown_in(box):
    pictures = [picture.evaluate(PIXELS) for picture in box.locator("img:visible").all()]
    return box.locator("pre").inner_text(), pictures


def move_each_control(notebook, folder):
    """Return how many there are."""
    moved = 0
    for number, box in enumerate(notebook.page.locator(".labproof-explore").all(), 1):
        for control in box.locator(".noUi-handle, select, input").all():
            text_before, pictures_before = shown_in(box)
            box.evaluate(WATCH_FOR_WORK)
            move(control)
            notebook.page.wait_for_function(
                IS_DONE, arg=box.element_handle(), polling=50, timeout=180_000
            )
            moved += 1
            text, pictures = shown_in(box)
            assert not re.match(r"\w*Error: |Interrupted", text), text
            assert len(pictures) == len(pictures_before), text  # a refusal has no picture
            assert (text, pictures) != (text_before, pictures_before), f"control {moved} is dead"
        box.screenshot(path=folder / f"box-{number}.png")
    return moved


# Each of the others takes minutes here, and its own journey runs it under papermill in CI.
IN_CI = ("setup", "connect", "minilm")
LABS = [lab if lab in IN_CI else pytest.param(lab, marks=pytest.mark.slow) for lab in all_labs()]


@pytest.mark.parametrize("lab", LABS)
def test_a_lab_survives_a_student(lab, tmp_path, request):
    for name in all_labs()[lab].environments:
        conda_environment(name)
    if lab == "connect":
        request.getfixturevalue("cluster")
    source = write_solved(lab, tmp_path / "work")
    code = "\n".join(cell.source for cell in source.cells if cell.cell_type == "code")
    draw_every_cell(tmp_path)

    with chromium() as page, jupyterlab(tmp_path / "work", tmp_path) as address:
        notebook = NotebookPage(page, address(f"lab/tree/labs/{lab}.ipynb"))
        slow_cell = notebook.number_of(cases_of(lab).CELL_TO_INTERRUPT)
        notebook.run(slow_cell, "run-all-above")
        assert notebook.errors() == []
        notebook.interrupt(slow_cell)
        (error,) = notebook.errors()
        assert "This cell was stopped" in error and len(error.splitlines()) <= 3
        notebook.command("kernelmenu:interrupt")  # a second press, while nothing runs
        notebook.run(slow_cell, "run-all-below")
        assert notebook.errors() == []

        predictions = write_each_prediction(notebook)
        controls = move_each_control(notebook, tmp_path)
        notebook.run(len(source.cells) - 1)
        texts = [notebook.text_under(number) for number in range(len(source.cells))]
        notebook.command("docmanager:save")
        notebook.shut_down()

    text = "\n".join(texts)
    assert predictions == code.count("= Prediction(") == text.count("(your prediction)")
    assert controls >= max(1, len(re.findall(r"=widgets\.\w+\(", code)))
    for exercise in exercises_of(lab):
        assert f"{exercise.name} is solved" in text
        assert f"Using your {exercise.name}." in text
    assert "may be old" not in text
    verdict = verdict_on(texts[-1], lab, "ab12")
    assert verdict.outcome == "verified", verdict.reasons

    fill_workspace(tmp_path / "work")
    solved = len(exercise_cells(source))
    assert f"{solved} of {solved} solved" in (tmp_path / "work/start.ipynb").read_text()
