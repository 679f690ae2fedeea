"""Gate, hook, service, dashboard and indexer at once, while processes are killed and the clock jumps.

The machine's clock is never set. Most processes get a `time.time` that reads its offset from a file. The
gate compares its clock with the kernel's, so there the times that it has stored are moved instead.
"""

import contextlib
import http.client
import itertools
import json
import random
import sqlite3
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support import service
from tests.support.dashboard import Site, served
from tests.support.machine import Machine
from tests.support.played import play, read
from vitals_core.files import write_atomic
from vitals_gatekeeper.service import status
from vitals_snapshots.store.lock import StateLock

SECONDS = 20
JUMPS = (3 * 3600, -2 * 86400, 400 * 86400, -90, 0)
KILLED, REFUSED = -9, 126
FIRST_JOB = "0 0 1 1 * /bin/true first"
CLOCK = """
import os, time
def now(real=time.time):
    with open(os.path.expanduser("~/offset")) as file:
        return real() + int(file.read())
time.time = now
"""
PAGES = ("/", "/scheduled", "/changes", "/sessions", "/usage", "/setup")


class Storm:
    """Each method that takes `chance` is one round of one worker."""

    def __init__(self, machine):
        self.machine, self.home, self.is_calm = machine, machine.home, False
        (self.home / "clock").mkdir()
        (self.home / "clock/sitecustomize.py").write_text(CLOCK)
        (self.home / "offset").write_text("0")
        self.jumping = {"PYTHONPATH": str(self.home / "clock")}
        self.jumps, self.numbers, self.offset = itertools.cycle(JUMPS), itertools.count(), 0
        self.accepted, self.unwanted, self.kills, self.requests = {FIRST_JOB}, set(), Counter(), Counter()
        self.usual_seconds = {}

    def start(self, command, **env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            command.split(), env=self.machine.env | env, cwd=self.home, text=True, **pipes
        )

    def run(self, chance, command, stdin="", odds=0.35, **env):
        """A kill is timed by the command's last whole run, so that it lands inside it on any machine."""
        is_doomed, share = chance.random() < odds and not self.is_calm, chance.uniform(0.4, 1)
        usual, began = self.usual_seconds.get(command), time.monotonic()
        with self.start(command, **env) as process:
            try:
                out, err = process.communicate(stdin, usual * share if is_doomed and usual else 60)
                self.usual_seconds[command] = time.monotonic() - began
            except subprocess.TimeoutExpired:
                process.kill()
                assert is_doomed and usual, f"{command} is wedged"
                out, err = process.communicate()
                self.kills[command] += 1
        assert "Traceback" not in err, err
        return process.returncode, out + err

    def add_job(self, chance, actor):
        line = f"0 0 1 1 * /bin/true {actor} {next(self.numbers)}"
        assert self.run(chance, "vitals refresh", odds=0, VITALS_ACTOR=actor)[0] == 0
        code, said = self.run(chance, "crontab -", f"{self.machine.table()}{line}\n", VITALS_ACTOR=actor)
        assert code in (0, KILLED, REFUSED), said
        if code == REFUSED:
            self.unwanted.add(line)
        return line if code == 0 else None

    def write(self, chance):
        if line := self.add_job(chance, "ada"):
            self.accepted.add(line)
        return line

    def write_and_undo(self, chance):
        if line := self.add_job(chance, "bob"):
            if chance.random() < 0.5:
                self.accepted.add(line)
            elif self.run(chance, "vitals undo", VITALS_ACTOR="bob")[0] == 0:
                self.unwanted.add(line)

    def hook(self, chance):
        """The commands are only analysed."""
        command = chance.choice(("ls", "rm -rf ~"))
        sent = {"hook_event_name": "PreToolUse", "session_id": "s0", "tool_name": "Bash", "cwd": "/shop"}
        sent |= {"tool_input": {"command": command}}
        code, said = self.run(chance, "vitals hook claude-code", json.dumps(sent), **self.jumping)
        assert code == KILLED or (code == 2 or '"deny"' in said) == (command != "ls"), said

    def index(self, chance):
        """Logs grow by appending, and end in the middle of a line while they are read."""
        name = f"s{chance.randrange(3)}"
        self.requests[name] += chance.randrange(50, 400)
        whole = play(self.home / "scratch", [*map(read, range(self.requests[name]))], name).read_bytes()
        log = self.home / f".claude/projects/-shop/{name}.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab", buffering=0) as file:
            new = whole[file.tell() :]
            cut = chance.randrange(len(new))
            file.write(new[:cut])
            code, said = self.run(chance, "vitals cost --json", odds=0.6, **self.jumping)
            file.write(new[cut:])
        assert code in (0, KILLED), said

    def tidy(self, chance):
        for command in ("vitals prune --older-than 1h", "vitals verify"):
            code, said = self.run(chance, command, **self.jumping)
            assert code in (0, KILLED), said

    def serve(self, chance):
        with self.start("vitals service run", **self.jumping) as process:
            time.sleep(chance.uniform(3, 7))
            process.kill()
            said = process.stderr.read()
        assert process.returncode == KILLED and "Traceback" not in said, said
        assert not status.read()["steps"].get("observe", {}).get("error"), status.read()
        self.kills["service"] += 1

    def browse(self, chance):
        with self.start("vitals dashboard --port 0 --no-open", **self.jumping) as process:
            try:
                site = Site(process.stdout.readline().strip())
                for page in chance.sample(PAGES, 4):
                    assert site.get(page).status == 200, page
                with contextlib.closing(http.client.HTTPConnection(site.host)) as unanswered:
                    unanswered.request("GET", "/usage", headers={"Cookie": site.cookie})
                    time.sleep(chance.uniform(0, 0.1))
            finally:
                process.kill()
        self.kills["dashboard"] += 1

    def churn_units(self, chance):
        folder = self.home / ".config/systemd/user/a.service.d"
        folder.mkdir(parents=True)
        (folder / "a.conf").write_text("[Service]\nNice=1\n")
        time.sleep(chance.uniform(0, 0.05))
        (folder / "a.conf").unlink()
        folder.rmdir()
        time.sleep(chance.uniform(0, 0.05))

    def jump(self, chance):
        time.sleep(chance.uniform(2, 4))
        before, self.offset = self.offset, next(self.jumps)
        write_atomic(self.home / "offset", str(self.offset).encode())
        with StateLock().held():
            for path in self.machine.state.glob("stamps/[!.]*.json"):
                if (stamp := json.loads(path.read_text()))["at"]:
                    write_atomic(
                        path, json.dumps(stamp | {"at": stamp["at"] + before - self.offset}).encode()
                    )


def test_nothing_is_lost_or_wedged(home):
    machine = Machine(home, real=True)
    machine.outside(f"echo '{FIRST_JOB}' | crontab -")
    machine.ok("vitals snapshot && vitals policy init && vitals budget set --daily 1000")
    storm, end = Storm(machine), time.monotonic() + SECONDS

    def repeat(work):
        chance = random.Random(work.__name__)
        while time.monotonic() < end:
            work(chance)

    workers = (storm.write, storm.write_and_undo, storm.hook, storm.index, storm.tidy, storm.serve)
    workers += (storm.browse, storm.churn_units, storm.jump)
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(repeat, workers))
    print(f"{len(storm.accepted)} accepted, {len(storm.unwanted)} refused or undone; kills: {storm.kills}")
    assert {"service", "dashboard"} < set(storm.kills)

    storm.is_calm, chance = True, random.Random(0)
    assert storm.write(chance), "one look must be enough"
    storm.hook(chance)
    lines = machine.table().splitlines()
    assert len(set(lines)) == len(lines)
    assert storm.accepted <= set(lines)
    assert not storm.unwanted & set(lines)
    assert "running" not in {row["status"] for row in machine.json("log -n 1000")}
    assert machine.json("verify")["ok"]

    totals, requests = machine.json("cost")["totals"], storm.requests.total()
    assert (totals["input"], totals["output"]) == (900 * requests, 100 * requests)
    with contextlib.closing(sqlite3.connect(machine.state / "index.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    with service.running(machine.env | storm.jumping), served(machine, **storm.jumping) as site:
        machine.outside("(crontab -l; echo '0 0 1 1 * /bin/true outside') | crontab -")
        service.until(lambda: service.observed("outside"))
        assert "/bin/true outside" in site.get("/changes").text
        assert {site.get(page).status for page in PAGES} == {200}
