"""One homework in a real browser, from the instructor's release to the student's feedback.

The student's id is not their login name, and they use nbgrader's own Fetch, Validate and Submit.
The journey is made once, and each test checks one thing that the student saw on the way.
"""

from dataclasses import dataclass

import pytest
from PIL import Image

from labproof.course.create import create_course
from support.browser import chromium, jupyterlab
from support.courses import Course
from support.homework import solution_of
from support.notebook_page import draw_every_cell
from support.proofs import connect_proof
from support.small_homework import save_in_the_lab
from support.student_page import StudentPage

WRONG_PLAN = "def pack_sweep(runs, *_):\n    return [[[run]] for run in range(len(runs))]"


@dataclass(frozen=True)
class Feedback:
    html: str
    text: str
    picture_widths: list[int]
    requests: list[str]


@dataclass(frozen=True)
class Seen:
    start_page: str
    homework: str
    validated_with_faults: str
    validated_when_right: str
    handed_in_as: list[str]
    feedback: Feedback


def press(formgrader, button, says):
    """Press a button in the homework's row, and close the dialogue once it says this."""
    formgrader.locator("tr", has_text="jobs").locator(f"td.{button} a").click()
    formgrader.get_by_text(says).wait_for()
    formgrader.locator(".modal-footer button").last.click()
    formgrader.locator(".modal-backdrop").wait_for(state="detached")


def release(teacher, address_of):
    teacher.goto(address_of("formgrader"))
    press(teacher, "assign", "Successfully created")
    press(teacher, "release", "Successfully released")


def fetch(student, address_of):
    student.page.goto(address_of(""))
    student.give_id("ab12")
    student.command("nbgrader:open-assignment-list")
    student.page.get_by_role("button", name="Fetch", exact=True).click()
    student.page.get_by_role("button", name="Submit", exact=True).wait_for()
    student.go_to("start.ipynb")
    student.open_link("jobs", "Homework: job scripts")


def validate(student, picture):
    student.press("Validate")
    dialogue = student.page.locator(".jp-Dialog", has_text="Validation Results")
    text = dialogue.inner_text()
    student.screenshot(picture)
    dialogue.get_by_role("button", name="Ok", exact=True).click()
    return text


def spoil(student, course, work):
    """Make one mistake again, and add a picture of one's own and a link to the course's file."""
    Image.new("RGB", (300, 80), "teal").save(work / "jobs/my shot.png")
    pictures = f"![mine](my%20shot.png) ![theirs]({course.root}/source/jobs/labproof.toml)"
    student.answer({"pack_sweep": WRONG_PLAN, "labproof-connect": pictures})


def submit(student):
    """The homework has unsaved changes."""
    student.command("nbgrader:open-assignment-list")
    student.page.get_by_role("button", name="Submit", exact=True).click()
    student.page.get_by_role("button", name="Fetch Feedback").wait_for()


def grade_and_return(teacher, address_of):
    press(teacher, "collect", "Successfully collected")
    teacher.goto(address_of("formgrader/manage_submissions/jobs"))
    teacher.locator("td.autograde a").click()
    teacher.get_by_text("Successfully autograded").wait_for(timeout=300_000)
    teacher.goto(address_of("formgrader"))
    press(teacher, "generate-feedback", "Successfully generated")
    press(teacher, "release-feedback", "Successfully released")


def read_the_start_page(student, folder):
    """The score comes while the page is open, and one click opens the feedback."""
    student.wait_for("of 50")
    student.wait_for("✓ verified")
    row = student.row("jobs")
    student.screenshot(folder / "start.png")
    student.front.get_by_role("link", name="of 50").click()
    student.page.frame_locator(".jp-HTMLViewer iframe").get_by_text("Score: ").first.wait_for()
    return row


def read_feedback(page, work, folder):
    """Open the feedback away from the files that came with it."""
    (fetched,) = work.glob("jobs/feedback/*/*.html")
    alone = fetched.replace(folder / "feedback.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone.as_uri())
    page.screenshot(path=folder / "feedback.png", full_page=True)
    return Feedback(
        html=alone.read_text(),
        text=page.inner_text("body"),
        picture_widths=page.evaluate("[...document.images].map(image => image.naturalWidth)"),
        requests=requests,
    )


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole-way")
    course = Course(folder / "course", "jobs", "jobs-homework")
    create_course(course.root, only="jobs")
    (course.root / "labproof.toml").write_text(
        'term = "spring"\ntimezone = "UTC"\n[homework.jobs]\ndue = 2027-02-05'
    )
    draw_every_cell(folder / "student")
    work = folder / "work"
    exchange = course.root / "exchange"
    with (
        chromium() as teacher,
        jupyterlab(course.root, folder / "teacher") as teachers_address,
        jupyterlab(work, folder / "student", "--exchange", exchange) as students_address,
    ):
        release(teacher, teachers_address)
        page = teacher.context.browser.new_page(viewport={"width": 1280, "height": 900})
        student = StudentPage(page)
        fetch(student, students_address)
        student.answer(solution_of(course) | {"pack_sweep": WRONG_PLAN})
        student.command("notebook:run-all-cells")
        homework = student.front.inner_text()
        with_faults = validate(student, folder / "faults.png")

        student.answer(solution_of(course) | {"explanation": "Lanes fill the gaps."})
        save_in_the_lab(work / "labs/connect.ipynb", connect_proof("ab12", term="spring"))
        when_right = validate(student, folder / "right.png")

        spoil(student, course, work)
        submit(student)
        student.go_to("start.ipynb")
        student.wait_for("✓ handed in")
        grade_and_return(teacher, teachers_address)
        start_page = read_the_start_page(student, folder)
        page.close()
        feedback = read_feedback(teacher, work, folder)
    names = [path.name for path in course.root.glob("submitted/*")]
    return Seen(start_page, homework, with_faults, when_right, names, feedback)


def test_s1_submit_goes_by_the_id_and_not_the_login(seen):
    assert seen.handed_in_as == ["ab12"]


def test_s3_the_homework_draws_for_the_id_on_the_start_page(seen):
    assert "drawn for ab12 in course labproof, term spring" in seen.homework


def test_s4_validate_passes_a_right_homework_whose_proof_is_in_the_lab(seen):
    assert "Success!" in seen.validated_when_right


def test_s5_a_test_cell_shows_only_the_points_that_it_has_checked(seen):
    assert "1 of 1 points that can be checked here; 12 more are checked after" in seen.homework
    assert "0 of 1 points that can be checked here; 9 more" in seen.homework
    assert not {"13.0", "9.0"} & set(seen.homework.splitlines())


@pytest.mark.parametrize(
    "words", ["Expected: at most", "Found: ", "Next: draw the lanes", "No proof was handed in"]
)
def test_s6_validate_says_what_is_wrong(seen, words):
    assert words in seen.validated_with_faults
    assert "Partial credit" not in seen.validated_with_faults


@pytest.mark.parametrize("words", ["✓ verified", "2027-02-05", "✓ handed in", "34 of 50 so far"])
def test_the_start_page_shows_what_is_done(seen, words):
    assert words in seen.start_page


@pytest.mark.parametrize(
    "words",
    ["34.0 / 50.0", "0/1 three small sweeps", "Case: [", "Your task", "The recomputation agrees"],
)
def test_feedback_gives_the_score_and_the_reasons(seen, words):
    assert words in seen.feedback.text


def test_feedback_holds_the_students_picture_and_not_the_courses_file(seen):
    assert seen.feedback.picture_widths == [300, 0]


def test_feedback_needs_no_network(seen):
    assert seen.feedback.requests, "the page's own request shows that they are recorded"
    assert [url for url in seen.feedback.requests if url.startswith("https:")] == []
    assert "<script src" not in seen.feedback.html


@pytest.mark.parametrize("words", ["HIDDEN", "private.generated", "MARK SCHEME"])
def test_feedback_holds_no_hidden_test(seen, words):
    assert words not in seen.feedback.html
