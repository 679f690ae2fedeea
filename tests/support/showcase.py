"""Fill a scratch home with a month of believable, invented work that ends now.

    python -m tests.support.showcase HOME

Run vitals there with HOME set, and with HOME/bin, which holds a stand-in crontab, first in PATH.
"""

import argparse
import json
import os
import random
import time
from pathlib import Path
from typing import NamedTuple

from tests.support import showcase_logs as logs
from tests.support.machine import Machine
from tests.support.played import sh
from tests.support.showcase_logs import DAY, HOUR, Work

HELD_COMMAND = "git push --force origin main"
BACKUP = "# Nightly database backup\n30 2 * * * $HOME/scripts/backup-db.sh\n"
CERTS = "0 7 * * 1 $HOME/scripts/check-certs.sh\n"
FEEDS = "*/30 * * * * $HOME/scripts/fetch-feeds.sh\n"
INVOICES = "15 */4 * * * $HOME/scripts/sync-invoices.sh\n"
EXPORT = "0 18 * * * $HOME/scripts/export-orders.sh\n"
REPORT = "0 9 * * 1-5 $HOME/scripts/sales-report.sh\n"


class Showcase(NamedTuple):
    """The ids of the sessions worth opening."""

    looping: str
    asking: str
    finished: str


def fill(machine, days=30):
    home, now, rng = machine.home, time.time(), random.Random(8)
    for project in logs.TASKS:
        (home / "code" / project).mkdir(parents=True)
    past = _past_sessions(home, rng, now, days)
    shown = _todays_sessions(home, rng, now)
    _servers_and_skills(home)
    _jobs(machine, past, now)
    machine.ok("vitals budget set --daily 25 --monthly 400")
    hold_call(machine, HELD_COMMAND, past["codex"][-1].id)
    return shown


def hold_call(machine, command, session):
    """Ask the guard as Codex would, which files a call that needs approval. Returns the guard's answer."""
    sent = {"hook_event_name": "PreToolUse", "session_id": session, "turn_id": "1", "tool_name": "Bash"}
    sent |= {"tool_input": {"command": command}, "cwd": str(machine.home / "code/billing-api")}
    return machine.ok("vitals hook codex", stdin=json.dumps(sent).encode())


class _Past(NamedTuple):
    id: str
    cwd: str
    ended: float


def _past_sessions(home, rng, now, days):
    past = {"claude-code": [], "codex": []}
    for age in range(days, 0, -1):
        is_weekend = time.gmtime(now - age * DAY).tm_wday >= 5
        count = rng.randrange(1, 3) if is_weekend else rng.randrange(3, 8)
        # Results are unread for three days, and a few of those are enough.
        for number in range(2 if age <= 3 else count):
            end = now - age * DAY - (8 - number) * HOUR + rng.uniform(0, HOUR)
            work = logs.usual_work(rng, home / "code", rng.randrange(3, 22))
            if age > 7 and rng.random() < 0.08:
                work = work._replace(reply=None)
            if number % 3 == 1:
                past["codex"].append(_Past(logs.codex(home, rng, work, end), work.cwd, end))
            else:
                model = rng.choice(("claude-opus-4-6", "claude-sonnet-4-6"))
                past["claude-code"].append(
                    _Past(logs.claude_code(home, rng, work, end, model), work.cwd, end)
                )
    return past


def _todays_sessions(home, rng, now):
    projects = home / "code"
    build = sh("npm run build", "Error: Cannot find module './theme.config'", True)
    stuck = Work(f"{projects}/shop", "Upgrade the storefront to the new bundler", [build] * 14, None)
    asking = logs.usual_work(rng, projects, 6)._replace(
        reply="The change is ready, but it alters a public field. Should I keep the old name as an alias?"
    )
    work = logs.usual_work(rng, projects, 9)
    search = Work(work.cwd, "Find every caller of this module", work.calls[:3], "There are three callers.")
    task = ("Task", {"subagent_type": "Explore", "prompt": search.prompt}, search.reply, False)
    finished = logs.claude_code(
        home, rng, work._replace(calls=[*work.calls[:-1], task, work.calls[-1]]), now - 90, "claude-opus-4-6"
    )
    logs.claude_code(home, rng, search, now - 130, "claude-haiku-4-5", parent=finished)
    logs.codex(home, rng, logs.usual_work(rng, projects, 14), now - 20 * 60)
    return Showcase(
        looping=logs.claude_code(home, rng, stuck, now - 6 * 60),
        asking=logs.claude_code(home, rng, asking, now - 35 * 60, "claude-opus-4-6"),
        finished=finished,
    )


def _write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _servers_and_skills(home):
    """Codex has an older `postgres` and another `release-notes`, and lacks `browser` and `migrations`."""
    for program in ("npx", "uvx"):
        _write(home / "bin" / program, "#!/bin/sh\nexit 1\n", 0o755)
    github = {"url": "https://github.example/mcp"}
    claude = {
        "github": {"type": "http", **github},
        "postgres": {"command": "uvx", "args": ["postgres-server==2.1"]},
        "browser": {"command": "npx", "args": ["-y", "browser-server@1.4.0"]},
    }
    _write(home / ".claude.json", json.dumps({"mcpServers": claude}))
    codex = {"github": github, "postgres": {"command": "uvx", "args": ["postgres-server==1.8"]}}
    tables = [
        f"[mcp_servers.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
        for name, fields in codex.items()
    ]
    _write(home / ".codex/config.toml", "\n".join(tables))
    for host, name, description in (
        (".claude", "code-review", "Review a diff for bugs and missing tests."),
        (".codex", "code-review", "Review a diff for bugs and missing tests."),
        (".claude", "release-notes", "Write release notes from the merged changes."),
        (".codex", "release-notes", "Write a changelog entry."),
        (".claude", "migrations", "Write and check a database migration."),
    ):
        text = f"---\nname: {name}\ndescription: {description}\n---\n\n{description}\n"
        _write(home / host / "skills" / name / "SKILL.md", text)


def _jobs(machine, past, now):
    for name in ("backup-db", "check-certs", "fetch-feeds", "sync-invoices", "export-orders", "sales-report"):
        _write(machine.home / "scripts" / f"{name}.sh", "#!/bin/sh\n", 0o755)
    (machine.home / "table").write_text(BACKUP + CERTS)
    kept, hourly = BACKUP + CERTS, FEEDS.replace("*/30", "5")
    changes = [
        ("claude-code", 1 / 2, kept + FEEDS),
        ("codex", 2 / 3, kept + FEEDS + INVOICES + EXPORT),
        ("claude-code", 5 / 6, kept + hourly + INVOICES + EXPORT),
        ("codex", 1, kept + hourly + INVOICES + EXPORT + REPORT),
    ]
    times = []
    for host, place, table in changes:
        session = past[host][int(place * (len(past[host]) - 1))]
        variable = "CODEX_THREAD_ID" if host == "codex" else "CLAUDE_CODE_SESSION_ID"
        script = 'cd "$PROJECT" && vitals refresh </dev/null && crontab -'
        machine.ok(script, stdin=table.encode(), PROJECT=session.cwd, **{variable: session.id})
        times.append(session.ended - 60)
    (machine.home / "scripts/export-orders.sh").unlink()
    _backdate(machine.state / "journal.jsonl", sorted(times))
    task = {"id": "triage", "cron": "7 8 * * *", "prompt": "Triage the new issues", "recurring": True}
    tasks = {"tasks": [{**task, "createdAt": int(now - DAY) * 1000}]}
    _write(machine.home / ".claude/scheduled_tasks.json", json.dumps(tasks))


def _backdate(journal, times):
    """Move each change, and the lines that led to it, to the time of the session that made it."""
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    moved = [{**line, "time": times[max(line["tip"]["seq"] - 1, 0)]} for line in lines]
    journal.write_text("".join(json.dumps(line) + "\n" for line in moved))


def main():
    parser = argparse.ArgumentParser(description="Fill a scratch home with invented sessions and jobs.")
    parser.add_argument("home", type=Path, help="a new or empty folder")
    home = parser.parse_args().home.absolute()
    if home.exists() and (not home.is_dir() or any(home.iterdir())):
        parser.error(f"{home} is not an empty folder")
    home.mkdir(parents=True, exist_ok=True)
    # The caller's variables could point vitals at real folders, or name a real session as the author.
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=os.defpath, LANG="C.UTF-8")
    for name, session in fill(Machine(home))._asdict().items():
        print(name, session)


if __name__ == "__main__":
    main()
