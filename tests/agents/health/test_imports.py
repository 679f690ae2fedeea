import json
import sys

import pytest

from vitals_agents.health.imports import Checked, Invented, invented


@pytest.fixture
def check(tmp_path, monkeypatch):
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "system/bin"))

    def run(changed, source, others=(), *, saved=lambda text: text):
        for name, content in {changed: source, **dict(others)}.items():
            path = tmp_path / "project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(saved(content if isinstance(content, str) else json.dumps(content)).encode())
        return invented(tmp_path / "project", [changed])

    return run


def names(result):
    assert (result.checked, result.skipped) == (1, [])
    return [found.name for found in result.invented]


def on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("saved", [str, on_windows])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", "[project]\ndependencies = [\"PyYAML>=6; os_name=='posix'\"]"),
        ("pyproject.toml", '[project.optional-dependencies]\nx = ["pyyaml"]'),
        ("pyproject.toml", '[dependency-groups]\nx = ["pyyaml"]'),
        ("pyproject.toml", '[tool.poetry.group.dev.dependencies]\nPyYAML = "^6"'),
        ("requirements-dev.txt", "pyyaml==6 \\\n  --hash=sha256:0\n# ghost\n"),
        ("requirements/base.in", "-r base.in\n-e git+https://example.org/a.git#egg=PyYAML\n"),
        ("setup.cfg", "[options]\ninstall_requires =\n    pyyaml>=6\n"),
        ("setup.py", "raise SystemExit\nsetup(install_requires=['pyyaml>=6'])  # 'ghost'"),
        ("Pipfile", '[packages]\npyyaml = "*"'),
        ("environment.yml", "dependencies:\n  - conda-forge::pyyaml=6\n"),
        ("uv.lock", '[[package]]\nname = "pyyaml"\n'),
        (".venv/lib/python3.13/site-packages/yaml/__init__.py", ""),
        ("libs/one/src/yaml/__init__.py", ""),
    ],
)
def test_python_name_is_accounted_for(check, file, text, saved):
    assert names(check("app/a.py", "import os, yaml, ghost\n", {file: text}, saved=saved)) == ["ghost"]


def test_python_names_that_differ_from_their_distribution(check):
    needs = "Pillow\nscikit-learn\npython-dateutil\nGitPython\npsycopg2-binary\nFlask\nopencv-python\n"
    source = "import PIL, sklearn, dateutil, git, psycopg2, werkzeug, cv2, flask_magic, bs4"
    assert names(check("a.py", source, {"requirements.txt": needs})) == ["bs4", "flask_magic"]


def test_our_own_environment_is_not_the_projects(check, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert names(check("a.py", "import psutil")) == ["psutil"]


def test_the_shells_python_counts_only_for_a_project_that_declares_nothing(check, tmp_path):
    (tmp_path / "system/lib/python3/dist-packages/shared").mkdir(parents=True)
    (tmp_path / "system/bin").mkdir()
    (tmp_path / "system/bin/python3").touch(0o755)
    assert names(check("a.py", "import shared, ghost")) == ["ghost"]
    assert names(check("a.py", "import shared", {"requirements.txt": "rich"})) == ["shared"]


def test_only_tests_may_use_common_tools_and_modules_that_they_write(check):
    source = "import pytest\ndef f():\n    write('made.py')\n    import made, ghost\n"
    assert names(check("tests/a.py", source)) == ["ghost"]
    assert names(check("src/a.py", source)) == ["pytest", "ghost", "made"]


def test_a_script_in_a_hidden_folder_finds_its_neighbour(check):
    assert names(check(".hooks/a.py", "import near, ghost", {".hooks/near.py": ""})) == ["ghost"]


PYTHON = """\
# /// script
# dependencies = ["inlined"]
# ///
'''
import in_docstring
'''
import inlined, annotationlib, imp  # import in_comment
text = "; import in_string"
try:
    import fast
except (
    ImportError
):
    import slow
if TYPE_CHECKING:
    from hints import A
with suppress(ImportError): import maybe
try:
    import one
except KeyError:
    pass
def broken(:
    import os as o, \\
        two.inner as t
    from .near import x
    from .three import (y,
        z)
    yield from numbers
import fast; import four
"""


@pytest.mark.parametrize("saved", [str, on_windows])
def test_python_text_that_is_and_is_not_a_needed_import(check, saved):
    found = check("p/a.py", PYTHON, {"p/near.py": ""}, saved=saved).invented
    assert [(f.line, f.name) for f in found] == [(19, "one"), (23, "two"), (26, ".three"), (29, "four")]


SCRIPT = """\
import fs from 'node:fs/promises'; import one from "one";
// import a from 'comment'
/* require('block') */ const r = /require('regex')["`]/, half = 1 / 2;
const t = `
import b from 'template' ${ {a: require('two')}.a + `${'}'}` } require('tail')`;
import type {
  A, // it's a type
} from '@three/x';
export * as n from './four';
try { if (x) { require('optional') } } catch {}
const s = "require('string')", m = loader.require('member'), d = import('five');
import('caught').catch(() => {}); require('prefix' + name);
const jsx = <p>Don't</p>;
import 'node:six';
"""


@pytest.mark.parametrize("saved", [str, on_windows])
def test_script_text_that_is_and_is_not_a_needed_import(check, saved):
    found = [(f.line, f.name) for f in check("a.tsx", SCRIPT, saved=saved).invented]
    assert found == [(1, "one"), (5, "two"), (8, "@three/x"), (9, "./four"), (11, "five"), (14, "node:six")]


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("left/pad", {"package.json": {"devDependencies": {"left": "1"}}}),
        ("@a/b", {"web/package.json": {"devDependencies": {"@types/a__b": "1"}}}),
        ("@me/ui", {"packages/ui/package.json": {"name": "@me/ui"}}),
        ("#db/x", {"web/package.json": {"imports": {"#db/*": "./db/*.js"}}}),
        ("vitest/config", {"package.json": {"scripts": {"test": "tsc && npx vitest run"}}}),
        ("hoisted", {"node_modules/hoisted/index.js": ""}),
        ("locked", {"yarn.lock": 'locked@^1:\n  version "1"\n'}),
        ("./b.js", {"web/src/b.ts": ""}),
        ("./b.svg?raw", {"web/src/b.svg": ""}),
        ("../dist/index.js", {}),
        ("virtual:pwa", {}),
        ("$app/stores", {"package.json": {"devDependencies": {"@sveltejs/kit": "2"}}}),
        ("ambient", {"types/x.d.ts": "declare module 'ambient';"}),
        ("@ui/x", {"web/vite.config.ts": "export default {resolve: {alias: {a: f(), '@ui': f('ui')}}}"}),
        ("parts/b", {"web/jsconfig.json": {"compilerOptions": {"baseUrl": "src"}}, "web/src/parts/b.js": ""}),
        (
            "@/b",
            {
                "web/tsconfig.json": '{"extends": "../config/base", // shared\n}',
                "config/base.json": '{/* c */ "compilerOptions": {"paths": {"@/*": ["../web/src/*"],}}}',
                "web/src/b.ts": "",
            },
        ),
    ],
)
def test_script_name_is_accounted_for(check, name, others):
    assert names(check("web/src/a.ts", f"import '{name}'\nimport 'ghost'", others)) == ["ghost"]


def test_an_alias_does_not_excuse_a_file_that_is_not_there(check):
    others = {"tsconfig.json": {"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}, "src/b/index.ts": ""}
    assert names(check("src/a.ts", "import '@/b'\nimport '@/ghost'", others)) == ["@/ghost"]


def test_only_the_scripts_of_a_component_count(check):
    source = "<p>\nimport a from 'prose'\n</p>\n<script setup>\nimport b from 'ghost'\n</script>"
    assert check("a.vue", source).invented == [Invented("a.vue", 5, "ghost", "JavaScript")]


GO = """\
package a // import "example.org/vanity"
import "C"
import (
    "net/http"
    // "example.org/comment"
    x "example.org/needed/v2/sub"
    _ "example.org/me/inner"
    "example.org/me/ghost"
    "example.org/sibling"
    "example.org/vendored"
    "example.org/neededx"
    "net/ghost"
)
var s = "example.org/string"
"""


@pytest.mark.parametrize("saved", [str, on_windows])
def test_go(check, saved):
    others = {
        "go.work": "use (\n ./me\n ./sibling\n)\n",
        "me/go.mod": "module example.org/me\nrequire (\n example.org/needed/v2 v2.0.0 // (indirect)\n)\n",
        "me/inner/b.go": "",
        "me/vendor/example.org/vendored/c.go": "",
        "sibling/go.mod": "module example.org/sibling\n",
    }
    found = names(check("me/a.go", GO, others, saved=saved))
    assert found == ["example.org/me/ghost", "example.org/neededx", "net/ghost"]


@pytest.mark.parametrize(
    ("file", "source", "others"),
    [
        ("a.py", "import ghost\0", {}),
        ("a.py", "import ghost", {"pyproject.toml": "[project"}),
        ("a.js", "import 'ghost'", {"package.json": "{"}),
        ("a.js", "import 'ghost';" + " " * 2**20, {}),
        ("a.go", 'import "example.org/ghost"', {}),
    ],
    ids=["binary", "broken pyproject", "broken package.json", "huge", "no go.mod"],
)
def test_a_file_that_cannot_be_judged_is_skipped(check, file, source, others):
    assert check(file, source, others) == Checked([], 0, [file])


def test_a_broken_fixture_elsewhere_does_not_stop_the_check(check):
    assert names(check("a.py", "import ghost", {"tests/bad/pyproject.toml": "[project"})) == ["ghost"]


def test_deleted_files_and_other_languages_are_left_out(tmp_path):
    (tmp_path / "a.md").write_text("import ghost")
    assert invented(tmp_path, ["gone.py", "a.md"]) == Checked([], 0, [])
