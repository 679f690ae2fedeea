"""Whether a server or skill is for a technology that the project shows no sign of. A guess from names."""

import os
import re
from collections.abc import Iterator
from itertools import islice

# A technology, the words that name it, and the file names, extensions or dependencies that show it in use.
_TECHNOLOGIES = (
    ("Python", "python pytest pyright ruff mypy", ".py .ipynb pyproject.toml requirements.txt"),
    ("JavaScript", "javascript typescript eslint prettier", ".js .ts .mjs .jsx .tsx package.json"),
    ("Rust", "rust cargo clippy", ".rs cargo.toml"),
    ("Go", "golang gopls", ".go go.mod"),
    ("Ruby", "ruby rails rubocop", ".rb gemfile"),
    ("PHP", "php laravel wordpress", ".php composer.json"),
    ("Java", "java kotlin maven gradle android", ".java .kt .kts .gradle pom.xml"),
    (".NET", "dotnet csharp nuget", ".cs .csproj .sln .fsproj"),
    ("Swift", "swift swiftui xcode xcodebuild ios", ".swift .xcodeproj podfile"),
    ("Flutter", "flutter dart", ".dart pubspec.yaml"),
    ("Elixir", "elixir", ".ex .exs"),
    ("Unity", "unity", ".unity projectsettings"),
    ("Unreal", "unreal", ".uproject"),
    ("Godot", "godot", ".godot .gd"),
    ("Blender", "blender", ".blend bpy"),
    ("Terraform", "terraform opentofu", ".tf"),
    ("Kubernetes", "kubernetes k8s kubectl helm", "chart.yaml kustomization.yaml charts"),
    (
        "a web front end",
        "figma playwright puppeteer storybook tailwind shadcn",
        ".html .css .jsx .tsx .vue .svelte",
    ),
    ("React", "react nextjs", ".jsx .tsx next"),
    ("Vue", "vue nuxt", ".vue"),
    ("Svelte", "svelte sveltekit", ".svelte"),
    ("Angular", "angular", "angular.json"),
    ("Django", "django", "manage.py"),
    ("Jupyter", "jupyter", ".ipynb"),
    ("PostgreSQL", "postgres postgresql supabase", ".sql pg psycopg psycopg2 asyncpg pgx prisma sqlalchemy"),
    ("MySQL", "mysql mariadb", ".sql mysql2 pymysql mysqlclient prisma sqlalchemy"),
    ("MongoDB", "mongo mongodb", "mongoose pymongo motor"),
    ("Redis", "redis", "ioredis"),
    ("Stripe", "stripe", ""),
    ("Shopify", "shopify", ".liquid"),
)
_MANIFESTS = {
    *("package.json", "pyproject.toml", "requirements.txt", "setup.py", "cargo.toml", "go.mod", "gemfile"),
    *("composer.json", "pom.xml", "build.gradle", "build.gradle.kts", "mix.exs", "pubspec.yaml"),
    *("package.swift", "compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"),
}
_NOT_THE_PROJECTS_OWN = {"node_modules", "venv", "vendor", "target", "build", "dist", "__pycache__"}
_MOST_ENTRIES = 5_000
_MOST_MANIFEST_BYTES = 100_000


def project_signs(project: str) -> set[str] | None:
    """Its file names, extensions and dependencies; None if it is no project or too large to see whole."""
    if os.path.realpath(project) in (os.path.realpath(os.path.expanduser("~")), "/"):
        return None
    entries = list(islice(_entries(project), _MOST_ENTRIES))
    signs: set[str] = set()
    for path in entries:
        name = os.path.basename(path).lower()
        signs |= {name, os.path.splitext(name)[1]}
        if name in _MANIFESTS:
            signs |= _words(_start_of(path))
    is_project = any(signs.intersection(shows.split()) for _, _, shows in _TECHNOLOGIES)
    return signs if is_project and len(entries) < _MOST_ENTRIES else None


def foreign_technology(label: str, signs: set[str]) -> str:
    """The technology that the label names, if the project shows none of those that it names."""
    words = _words(label)
    named = [row for row in _TECHNOLOGIES if words.intersection(row[1].split())]
    if any(signs.intersection(f"{names} {shows}".split()) for _, names, shows in named):
        return ""
    return named[0][0] if named else ""


def _entries(project: str) -> Iterator[str]:
    for folder, folders, files in os.walk(project):
        folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_THE_PROJECTS_OWN]
        yield from (os.path.join(folder, name) for name in (*folders, *files))


def _start_of(path: str) -> str:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(_MOST_MANIFEST_BYTES)
    except OSError:
        return ""


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", text.lower()))
