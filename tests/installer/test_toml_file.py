import random
import tomllib

import pytest

from vitals_core.errors import VitalsError
from vitals_installer.editors import toml_file

PATH = ("servers", "vitals")
SERVER = {"command": 'C:\\my "é"\n', "args": ["mcp"], "env": {"A.b": "1"}}
TOPS = [
    "",
    "#:schema x\n",
    "servers = { x = { a = 1 } } # c\n",
    "servers={x.a=1,x.b=2}\n",
    "servers.x.a = 1\n'servers' . \"y\".a = nan\n",
]
LINES = ["", "roots = ['a' , \"#]\"]\n", "roots = [\n\t'a', # c\n]\n", "roots = [\n  'a' # c\n]\n"]
TABLES = [
    '[[hooks.pre]]\na = 1\n[hooks.pre.sub]\nb = """\n[servers.vitals]\n\\"""""\n',
    "\n# c\n[[hooks.pre]]\n  a = 2\n",
    "[p.'/a.b']  # c\nat = 1979-05-27 07:32:00Z\nbig = 0xFFFF_FFFF\n\n\n",
    "[other]\nx = '''\n# '' '''\n",
    "[p.z]\nq.r = 1\n# c\n",
]


def test_any_layout_comes_back_byte_for_byte():
    rng = random.Random(5)
    for _ in range(60):
        top = rng.choice(TOPS)
        tables = TABLES + ([] if "servers" in top else ["[servers.x]\na = 1\n", "[servers.y]\na = 1\n"])
        text = top + rng.choice(LINES) + "".join(rng.sample(tables, rng.randrange(len(tables))))
        text = rng.choice(["", "\ufeff"]) + text.removesuffix(rng.choice(["", "\n"]))
        text = text.replace("\n", rng.choice(["\n", "\r\n"]))
        for path, value in [
            (PATH, SERVER),
            (("servers", "on"), True),
            (("top",), 1),
            (("p", "z", "q", "s"), 1),
        ]:
            edited = toml_file.put(text, path, value)
            found = tomllib.loads(edited.removeprefix("\ufeff"))
            for key in path:
                found = found[key]
            assert found == value
            assert "\r\n" not in text or edited.count("\n") == edited.count("\r\n")
            assert toml_file.drop(edited, path) == text
        for path, value in [(["roots"], "b"), (["hooks", "pre"], SERVER), (["servers", "list"], SERVER)]:
            edited = toml_file.append(text, path, value)
            tomllib.loads(edited.removeprefix("\ufeff"))
            assert toml_file.get(edited, path)[-1] == value
            assert toml_file.remove_where(edited, path, lambda item, value=value: item == value) == text


def test_a_new_file_holds_one_table_and_empties_again():
    text = toml_file.put(None, PATH, {"args": ["mcp"]})
    assert text == '[servers.vitals]\nargs = ["mcp"]\n' == toml_file.put(text, PATH, {"args": ["mcp"]})
    assert not toml_file.is_empty(text)
    assert toml_file.is_empty(toml_file.drop(text, PATH))


def test_a_changed_table_keeps_its_place_and_comments():
    text = "[servers.vitals]\n# c\na = 1 # d\nb = 2\n[z]\n"
    assert (
        toml_file.put(text, PATH, {"a": True, "c": 3}) == "[servers.vitals]\n# c\na = true # d\nc = 3\n[z]\n"
    )


def test_a_comment_keeps_an_emptied_parent():
    assert toml_file.drop("[s]\n# c\nv = 1\n", ["s", "v"]) == "[s]\n# c\n"
    assert toml_file.drop("[s]\nv = 1\n# c\n[t]\n", ["s", "v"]) == "# c\n[t]\n"
    assert toml_file.remove_where("v = [ # c\n 1,\n]\n", ["v"], bool) == "v = [ # c\n]\n"


def test_a_table_in_an_array_goes_with_its_subtables():
    text = "[[h]]\na = 1\n[x]\n[h.sub]\nb = 1\n[[h]]\na = 2\n"
    assert toml_file.remove_where(text, ["h"], lambda item: item["a"] == 1) == "[x]\n[[h]]\na = 2\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("servers = []", "`servers` is a list"),
        ("[[servers]]", "`servers` is a list"),
        ("[t]\na = 1\na = 2\n", "duplicate.*line 3"),
        ("[a]\n[c.c]\n[[a.c]]\n[a]\n", "duplicate.*line 4"),
        ("a = 1\r\nb = \r\n", "line 2"),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, message):
    with pytest.raises(VitalsError, match=message):
        toml_file.put(text, PATH, 1)


@pytest.mark.parametrize(
    "text", ["[servers]\n", "[[c.a]]\n[[b]]\n[c.a.c]\n", "servers = {\n  x = 1, # c\n}\n"]
)
def test_bare_headers_scattered_tables_and_newer_syntax_come_back(text):
    edited = toml_file.put(text, PATH, SERVER)
    assert toml_file.get(edited, PATH) == SERVER
    assert toml_file.drop(edited, PATH) == text
