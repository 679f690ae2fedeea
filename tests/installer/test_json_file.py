import json
import random

import pytest

from vitals_core.errors import VitalsError
from vitals_installer.editors import json_file, tree

PATH = ("servers", "vitals")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a":1}', '{"a":1,"k":[2]}'),
        ('{ "a": 1 }\n', '{ "a": 1, "k": [2] }\n'),
        ("{}", '{\n  "k": [\n    2\n  ]\n}'),
        ("{ }", '{ "k": [2] }'),
        ('\ufeff{\r\n\t"a": 1 // c\r\n}', '\ufeff{\r\n\t"a": 1, // c\r\n\t"k": [\r\n\t\t2\r\n\t]\r\n}'),
        ('{\n    "a": 1,\n}', '{\n    "a": 1,\n    "k": [\n        2\n    ],\n}'),
        ('{"a":"\\u00e9\\/ //,}","b":1.0E999}', '{"a":"\\u00e9\\/ //,}","b":1.0E999,"k":[2]}'),
        pytest.param('{"a":' + "9" * 5000 + "}", '{"a":' + "9" * 5000 + ',"k":[2]}', id="long number"),
    ],
)
def test_an_edit_follows_the_style_and_can_be_undone(before, after):
    assert json_file.put(before, ["k"], [2]) == json_file.append(before, ["k"], 2) == after
    assert json_file.put(after, ["k"], [2]) == json_file.append(after, ["k"], 2) == after
    assert (
        json_file.drop(after, ["k"]) == json_file.remove_where(after, ["k"], lambda item: item == 2) == before
    )


@pytest.mark.parametrize("text", [None, "", " \r\n", "\ufeff", "// mine"])
def test_a_file_without_a_value_is_an_empty_object(text):
    edited = json_file.put(text, PATH, 1)
    assert json_file.get(text, PATH) is None
    assert json_file.get(edited, PATH) == 1
    assert json_file.is_empty(json_file.drop(edited, PATH)) == (text != "// mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"servers": []}', "`servers` is a list"),
        ('{"servers": null}', "`servers` is null"),
        ("[]", "top level is a list"),
        ('{"a": 1,\n"\\u0061": 2}', "line 2: duplicate key `a`"),
        ('/*\n*/{"a": NaN}', "line 2: NaN"),
        ('{"a": 1\r\n"b": 2}', "line 2: expecting ','"),
        ("{,}", "line 1"),
        ("{} /* open", "line 1"),
        ("{\0}\0", "UTF-16"),
        pytest.param('{"a":' + "[" * 100_000, "too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, message):
    with pytest.raises(VitalsError, match=message):
        json_file.put(text, PATH, 1)


def test_comments_outlive_the_values_near_them():
    assert json_file.drop('{"s": {/* c */"v": 1}}', ["s", "v"]) == '{"s": {/* c */}}'
    assert json_file.drop('{"a": 1, // c\n"v": 1}', ["v"]) == '{"a": 1 // c\n}'
    assert (
        json_file.put('{"v": {"a": 1 /* c */, "b": 2}}', ["v"], {"a": True}) == '{"v": {"a": true /* c */}}'
    )


@pytest.mark.parametrize("edited", ['{"a": 2, "k": 1}', '{"a": 1, "k": true}', '{"k": 1}', "{"])
def test_the_check_rejects_any_other_change(edited):
    with pytest.raises(VitalsError, match="safely"):
        tree.checked(edited, lambda text: json_file.get(text, []), {"a": 1}, ["k"], 1)


def scrawled(rng, value):
    def gap():
        return rng.choice(["", "", "", " ", "\n", "\n\t", "\r\n  ", "\n\n", ' /* C "}, */ ', " // C ] \n"])

    if isinstance(value, dict):
        marks, parts = "{}", [f"{json.dumps(key)}: {scrawled(rng, inner)}" for key, inner in value.items()]
    elif isinstance(value, list):
        marks, parts = "[]", [scrawled(rng, inner) for inner in value]
    else:
        return json.dumps(value)
    inside = ",".join(gap() + part + gap() for part in parts)
    return marks[0] + inside + rng.choice(["", "", ","]) + gap() + marks[1]


def test_any_layout_comes_back_byte_for_byte():
    rng = random.Random(5)
    for _ in range(400):
        text = scrawled(rng, {"a": "//é", "servers": {"x": None}, "list": [1, {"b": 2}, 3]})
        for path in (PATH, ("new", "deep", "er")):
            assert json_file.drop(json_file.put(text, path, {"args": ["mcp"]}), path) == text
        longer = json_file.append(text, ["list"], {"c": 1})
        assert json_file.remove_where(longer, ["list"], lambda item: item == {"c": 1}) == text
        shorter = json_file.remove_where(text, ["list"], lambda item: item in (1, 3))
        shorter = json_file.drop(json_file.drop(shorter, ["a"]), ["servers", "x"])
        assert json_file.get(shorter, ["list"]) == [{"b": 2}]
        assert shorter.count(" C ") == text.count(" C ")


@pytest.mark.parametrize("indent", [None, 0, 2, 4, "\t"])
def test_a_generated_file_looks_as_if_its_program_had_made_the_edit(indent):
    text = json.dumps({"servers": {}, "list": [], "z": 1}, indent=indent)
    edited = json_file.append(json_file.put(text, PATH, {"a": [1, 2]}), ["list"], {"b": 1})
    assert edited == json.dumps(
        {"servers": {"vitals": {"a": [1, 2]}}, "list": [{"b": 1}], "z": 1}, indent=indent
    )
