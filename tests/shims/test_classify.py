import shlex

import pytest

from tests.shims.machine import table
from vitals_shims.classify import classify


def parsed(line):
    command, *args = shlex.split(line)
    return classify(command, args)


def test_every_line_of_the_table_is_classified_rightly():
    rows = table()
    assert len(rows) > 200
    assert [row for row in rows if classify(row[1], row[2]).kind != row[0]] == []


@pytest.mark.parametrize(
    ("line", "verb", "operands", "options"),
    [
        ("crontab", "replace", (), ()),
        ("crontab -ulee -", "replace", ("-",), (("u", "lee"),)),
        ("crontab -- -r", "replace", ("-r",), ()),
        ("crontab -d", "remove", (), (("d", ""),)),
        ("crontab -eu lee", "edit", (), (("e", ""), ("u", "lee"))),
        ("crontab -n jobs", "other", ("jobs",), (("n", ""),)),
        ("systemctl --us stop a -- -b", "stop", ("a", "-b"), (("user", ""),)),
        (
            "systemctl -qHweb kill --sig=HUP a",
            "kill",
            ("a",),
            (("quiet", ""), ("host", "web"), ("signal", "HUP")),
        ),
        ("systemctl --kill-who main kill a", "kill", ("a",), (("kill-whom", "main"),)),
        ("systemctl --future status stop a", "stop", ("a",), (("future", ""),)),
        ("launchctl load -wS Aqua a.plist", "load", ("a.plist",), (("w", ""), ("S", "Aqua"))),
        ("launchctl asuser 501 /bin/launchctl stop a", "stop", ("a",), (("asuser", "501"),)),
    ],
)
def test_the_parts_of_a_call_are_named_whatever_their_spelling(line, verb, operands, options):
    assert parsed(line)[1:] == (verb, operands, options)
