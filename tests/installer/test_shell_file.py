import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from vitals_installer.editors.shell_file import add, holds, marked, remove

COMMAND = "if [ -r / ]; then echo ours; fi"
PIECES = [
    "\n",
    "\r\n",
    "\r",
    "\\",
    "return",
    "#!/bin/sh",
    "\ufeff",
    "# note",
    "a=1",
    "\udce9",
    "\t",
    "fi",
    "{",
]


@settings(max_examples=400)
@given(st.none() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_adding_twice_is_adding_once_and_removing_gives_the_text_back(text):
    added = add(text, COMMAND)
    assert holds(added)
    assert add(added, COMMAND) == added
    assert remove(added) == text


def test_line_ends_follow_the_file_and_a_shebang_stays_first():
    line = marked(COMMAND)
    assert add("#!/bin/sh\r\nreturn\r\n", COMMAND) == f"#!/bin/sh\r\n{line}\r\nreturn\r\n{line}\r\n"


def test_a_later_line_is_not_joined_to_an_unterminated_one():
    assert remove(add("a=1", COMMAND) + "b=2\n") == "a=1\nb=2\n"


def test_a_final_backslash_does_not_swallow_our_line():
    script = add("echo theirs \\\n", COMMAND)
    assert subprocess.check_output(["sh", "-c", script], text=True) == "theirs\nours\n"


def test_a_line_that_the_user_wrapped_is_respected_and_leaves_valid_sh():
    text = f"if true; then\n  {marked(COMMAND)}\nfi\n"
    assert add(text, COMMAND) == text
    assert remove(text) == "if true; then\n  true\nfi\n"
