"""What a released homework's last cell calls. Notebooks that students have import this."""

import json
from importlib import import_module
from pathlib import Path

from labproof.course.notebook_cells import Notebook
from labproof.course.travel.cells import luggage_in
from labproof.lesson.frontend import has_a_person, is_colab
from labproof.student.homework import Homework

__all__ = ["offer_hand_in"]

_SECONDS_FOR_COLAB = 120


def offer_hand_in(name: str) -> None:
    """Show the button. Running the cell, as Run All does, never sends anything."""
    if not has_a_person():
        return
    if is_colab():
        _download_from_colab(name)
    else:
        from labproof.student.notebook_button import NotebookButton

        NotebookButton(name).show()


def _download_from_colab(name: str) -> None:
    """Colab keeps the notebook in the browser, and not on the machine that runs it."""
    from labproof.student.hand_in import send

    ask_the_page = import_module("google.colab._message").blocking_request
    notebook = ask_the_page("get_ipynb", timeout_sec=_SECONDS_FOR_COLAB)["ipynb"]
    luggage = luggage_in(cell.code for cell in Notebook.model_validate(notebook).cells)
    path = Path.cwd() / (luggage.label.notebook if luggage else f"{name}-homework.ipynb")
    path.write_text(json.dumps(notebook), encoding="utf-8")

    print("Running your homework from the top, to check it.", flush=True)
    result = send(Homework(name, path.parent, open_notebook=path), exchange=None)
    assert result.file
    print(result.preview.headline, result.preview.details, sep="\n")
    print(f"Upload {result.file.name} where your course takes homework. It is for {result.whose}.")
    import_module("google.colab.files").download(str(result.file))
