"""Lab `minilm` in a real browser. tests/lesson/test_widgets.py tests its widgets without one."""

from pathlib import Path

from support.browser import chromium, jupyterlab
from support.commands import labproof, wait_until
from support.proofs import parsed

SENTENCE = "Penguins queue for the ferry."
LAST_CELLS_TEXT = """() => jupyterapp.shell.currentWidget.model.toJSON().cells.at(-1).outputs
    .map(output => output.data?.["text/plain"] ?? "").join("")"""


def run_all(page):
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.ready")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    return wait_until(lambda: page.evaluate(LAST_CELLS_TEXT))


def test_a_typed_sentence_reaches_the_proof_and_survives_a_restart(tmp_path):
    with chromium() as page, jupyterlab(tmp_path / "work", tmp_path) as address:
        page.goto(address("lab/tree/labs/minilm.ipynb"))
        page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
        assert "this is the dummy input" in run_all(page)

        page.evaluate("""() => {
            const notebook = jupyterapp.shell.currentWidget.content;
            return notebook.scrollToCell(
                notebook.widgets.find(c => c.model.sharedModel.source.includes("form.show")), "end");
        }""")
        page.get_by_label("sentence_a").fill(SENTENCE)
        page.get_by_label("sentence_a").press("Enter")
        wait_until(lambda: SENTENCE in page.evaluate(LAST_CELLS_TEXT))
        page.screenshot(path=tmp_path / "typed.png")

        page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        assert not page.evaluate(LAST_CELLS_TEXT)
        proof = run_all(page)
    assert f'sentence_a "{SENTENCE}"' in proof
    Path("proof.txt").write_text(proof)
    student = parsed(proof).who.student
    result = labproof("check", "proof.txt", "--assignment", "minilm", "--student", student)
    assert result.exit_code == 0, result.stdout
