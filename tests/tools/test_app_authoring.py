import json

import pytest
from click.testing import CliRunner

from waypost.tools.cli import app_screen, main


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, typed=None):
        words = ["--home", str(tmp_path / "none"), "app", *words]
        return CliRunner().invoke(main, words, input=typed, catch_exceptions=False)

    return run


def test_a_new_app_checks_tests_and_previews(app, tmp_path):
    assert app("new", "Gate").exit_code == 0
    assert "already there" in app("new", "gate").stderr
    assert "Run message.send to '<keeper>'" in app("check", "gate.yaml").stdout
    assert [each["passed"] for each in json.loads(app("test", "gate.yaml", "--json").stdout)] == [1]
    assert app("preview", "gate.yaml", "--surface", "eink").stdout_bytes[1:4] == b"PNG"
    file = tmp_path / "gate.yaml"
    file.write_text(file.read_text().replace("$by noted", "$by wrote"))
    failed = app("test", "gate.yaml")
    assert failed.exit_code == 1 and "Me wrote: Hello" in failed.stdout


def test_a_copy_of_a_bundled_app_is_tried_as_a_guest(app):
    app("new", "lunch", "--like", "poll")
    shown = app("try", "lunch.yaml", "--radio", typed="1\nd\nvote b\n").stdout
    assert shown.startswith("Lunch\n")
    assert shown.endswith("not one of the answers.\nYour vote for B is counted.\n")


def test_the_terminal_asks_a_forms_questions_and_keeps_the_answers_after_a_slip(app, monkeypatch):
    assert "in a terminal" in app("try", "inventory").stderr
    monkeypatch.setattr(app_screen, "_has_terminal", lambda: True)
    shown = app("try", "inventory", typed="2\nblankets\n99\ny\n\n30\nq\n").stdout
    assert "not that much" in shown and "Blankets is down to 15" in shown


def test_a_file_is_converted_through_every_notation(app, tmp_path):
    text = sentence = "When tank is below 20, send Maya 'Tank low'."
    for notation in ["blocks", "YAML", "english"]:
        (tmp_path / "low.txt").write_text(text)
        text = app("convert", "low.txt", "--to", notation).stdout
    assert text == f"This is the app low.\n\n{sentence}\n"
    assert "Offer the form vote" in app("convert", "poll", "--to", "english").stdout
