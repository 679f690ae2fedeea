import os

import pytest

from vitals_core import config, paths


def load(content):
    path = paths.config_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return config.load()


def test_no_file_is_needed():
    assert config.load() == config.Config()


@pytest.mark.parametrize(
    "text",
    [
        "[gate]\nwindow = 120\nwipes = false\n",
        '\ufeff# mine\r\n[gate]\r\n\twindow = "2m" # short\r\nwipes = false',
        '[Gate]\nWindow = " 2 Minutes "\nWIPES = "False"\n',
        "gate.window = 120.0\ngate.wipes = false\n",
        '"gate.window" = "120"\ngate = { wipes = false }\n',
    ],
)
def test_spellings_of_one_file(text):
    assert load(text) == config.Config(gate_window=120, gate_wipes=False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        *(
            (f"[gate]\n\nwindow = {bad}", "line 3: gate.window: expected")
            for bad in ("-1", "nan", "true", "[]")
        ),
        ("[gate]\nwindow = 1" + "0" * 400, "line 2: gate.window: expected"),
        ('[gate]\r\n# people = 1\r\npeople = "nobody"', 'line 3: gate.people: expected one of "ask"'),
        ("[gate]\nwipes = 2", "line 2: gate.wipes: expected true or false"),
        ("[gate]\nwindwo = 1", "line 2: gate.windwo: no such key (did you mean gate.window?)"),
        ("\nwindow = 1", "line 2: window: no such key (did you mean gate.window?)"),
        ('\n\n"gate.window" = "soon"', "line 3: gate.window: expected"),
        ('\ngate = { window = "soon" }', "line 2: gate.window: expected"),
        ("[gate]\nwindow = 10m", "line 2: gate.window: "),
        ("[gate]\nwindow = 10m", "text needs quotes"),
        ("[gate]\nwindow\xa0= 5", "no-break space in column 7"),
        ("[gate]\npeople = \u201cask\u201d", "left double quotation mark"),
        ("[gate]\nwindow = ", "line 2"),
        ("[gate]\nwindow = 600\nWindow = 2", "gate.window: it is set twice"),
        ("[gate]\nwindow = 1".encode("utf-16"), "save it as UTF-8"),
        pytest.param("#" * (2 << 20), "larger than 1 MiB", id="huge"),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_default(text, said):
    loaded = load(text)
    (problem,) = loaded.problems
    assert problem.startswith("~/.config/vitals/config.toml") and said in problem
    assert loaded._replace(problems=()) == config.Config()


def test_one_mistake_spares_the_other_settings():
    assert load('[gate]\nwindow = "soon"\n[snapshots]\nkeep = "7d"').snapshots_keep == 7 * 86400


def test_the_variable_outranks_the_file_unless_it_is_wrong(monkeypatch):
    monkeypatch.setenv("VITALS_GATE_WINDOW", "0")
    assert load("gate.window = 5").gate_window == 0
    monkeypatch.setenv("VITALS_GATE_WINDOW", "soon")
    loaded = config.load()
    assert loaded.gate_window == 5 and loaded.problems[0].startswith("VITALS_GATE_WINDOW: expected")


@pytest.mark.parametrize(
    ("make", "said"),
    [(os.mkfifo, "not a regular file"), (lambda path: path.symlink_to("gone"), "No such file")],
)
def test_something_else_in_the_files_place_is_reported(make, said):
    paths.config_dir().mkdir(parents=True)
    make(paths.config_file())
    assert said in config.load().problems[0]
