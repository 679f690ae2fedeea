"""Have the real product write one sample of every format that holds user data.

    python -m tests.formats.make_sample tests/formats/v2

Run it when a format changes, into a new folder. The old samples stay as they are, and must still be read.
In a sample, `@HOME@` and `@BIN@` stand for the home folder and the folder of the Python that made it.
"""

import contextlib
import hashlib
import json
import os
import random
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from tests.support import showcase_logs as logs
from tests.support.machine import Machine
from tests.support.played import edit, sh

FOLDERS = {
    "state": ".local/state/vitals",
    "config": ".config/vitals",
    "data": ".local/share/vitals",
    "claude": ".claude",
}
KEPT = {
    "state": (
        *("journal.jsonl", "snapshots/*", "blobs/*", "stamps/*", "limits/*", "health/*.json", "reviews/*"),
        *("configured.json", "session-flags.json"),
    ),
    "config": ("*.json",),
    "data": ("shims/crontab", "install/record.json", "install/copies/*", "messages/*.json"),
    "claude": ("settings.json",),
}
SETTINGS = '{\n  "theme": "dark"\n}\n'
BACKUP, REPORT = "30 2 * * * /bin/echo backup\n", "0 9 * * 1 /bin/echo report\n"
REVIEW = {"asked": "Fix it.", "happened": "Fixed.", "findings": ["No test ran."], "suggestions": ["Test."]}
HELD = {"hook_event_name": "PreToolUse", "session_id": "s1", "turn_id": "1", "tool_name": "Bash"}
HELD |= {"tool_input": {"command": "git push --force"}, "cwd": "/srv/shop"}


def use(machine):
    home, now = machine.home, time.time()
    (home / "shop").mkdir()
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(SETTINGS)
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"db": {"command": "true"}}}))
    (home / "table").write_text(BACKUP)
    calls = [edit("a", "b", path="/srv/shop/cart.py"), sh("pytest", "1 failed", True)]
    work = logs.Work(f"{home}/shop", "Fix it.", calls, "Fixed.")
    session = logs.claude_code(home, random.Random(1), work, now - 900)
    machine.program("claude", f"#!/bin/sh\ncat >/dev/null\necho '{json.dumps(REVIEW)}'\n")
    machine.ok("vitals refresh && crontab -", stdin=(BACKUP + REPORT).encode(), VITALS_ACTOR="ada")
    machine.ok(f"vitals review {session} && vitals sessions --archive {session} && vitals doctor")
    machine.ok(f"vitals send {session} 'Carry on.' --at +2h")
    machine.ok("vitals policy init && vitals hook codex", stdin=json.dumps(HELD).encode())
    limit = {"five_hour": {"used_percentage": 78, "resets_at": round(now) + 900}}
    machine.ok("vitals statusline", stdin=json.dumps({"session_id": session, "rate_limits": limit}).encode())
    machine.ok(
        "cd shop && git init -q && git -c user.name=a -c user.email=a@x.example commit -qm a --allow-empty"
        " && vitals health init && vitals health log --test-passed 7 --test-failed 2 -m 'first try'"
    )
    machine.ok("vitals install --hooks --host claude-code --yes && vitals shims path")
    machine.ok("vitals budget set --daily 25 && vitals budget set --block5h 200000 --tokens --block")
    # Last, so that nothing is ever sent there.
    machine.ok("vitals notify set https://alerts.example/hook")


def dump(index):
    with contextlib.closing(sqlite3.connect(index)) as db:
        # A path is stored as bytes, which a dump would spell in hex.
        db.execute("UPDATE files SET path = CAST(path AS TEXT)")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        last = ["UPDATE files SET path = CAST(path AS BLOB);", f"PRAGMA user_version = {version};"]
        return "\n".join([*db.iterdump(), *last, ""])


def without_system_scope(texts):
    """Leave out this machine's /etc. A manifest's name is its digest, so it gets a new one."""
    names, needed, kept = {}, "", dict(texts)
    for path in [path for path in texts if path.startswith("state/snapshots/")]:
        manifest = json.loads(kept.pop(path))
        manifest["sources"] = {name: one for name, one in manifest["sources"].items() if ":" not in name}
        text, old = json.dumps(manifest, sort_keys=True), Path(path).stem
        names[old] = hashlib.sha256(text.encode()).hexdigest()[: len(old)]
        kept[path.replace(old, names[old])] = text
        needed += text
    for old, new in names.items():
        kept = {path: text.replace(old, new) for path, text in kept.items()}
    return {path: text for path, text in kept.items() if "/blobs/" not in path or Path(path).name in needed}


def main(sample):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=os.defpath, LANG="C.UTF-8", TZ="UTC")
        machine = Machine(home)
        use(machine)
        texts = {"index.sql": dump(machine.state / "index.sqlite")}
        for name, patterns in KEPT.items():
            folder = home / FOLDERS[name]
            for path in (path for pattern in patterns for path in folder.glob(pattern)):
                texts[f"{name}/{path.relative_to(folder)}"] = path.read_text()
    marks = {str(home): "@HOME@", str(Path(sys.executable).parent): "@BIN@", home.name: "home"}
    sample.mkdir()
    for name, text in without_system_scope(texts).items():
        for real, mark in marks.items():
            text = text.replace(real, mark)
        (sample / name).parent.mkdir(parents=True, exist_ok=True)
        (sample / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
