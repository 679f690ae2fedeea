"""Programs that drive crontab and systemctl: after one look, each does the same with the shims as without."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pexpect
import pytest

from tests.gatekeeper.gates import BACKUP, SYNC, append, as_agent
from tests.support.machine import Machine

COMPLETION = Path("/usr/share/bash-completion")
PYTHON_CRONTAB = """
import crontab
tab = crontab.CronTab(user=True)
def save():
    tab.write()
    print(repr(crontab.CronTab(user=True).render()))
job = tab.new("echo one"); job.setall("0 1 * * *"); save()
job.hour.on(2); save()
job.enable(False); save()
job.enable(); save()
other = tab.new("echo two", comment="second"); save()
job.set_command("echo three"); save()
tab.remove(other); save()
tab.remove(job); save()
"""
# The keys that add SYNC above the first line and save, and the text that shows the editor is ready.
EDITORS = {
    "nano": (SYNC.replace("\n", "\r") + "\x0f\r\x18", "Write Out"),
    "vi": (f"O{SYNC.strip()}\x1b:wq\r", "backup"),
}


def alike(machine, use):
    """What `use(PATH)` returns, which is the same both ways. It must leave the machine as it found it."""
    plain = use(machine.plain_path)
    machine.ok("vitals refresh")
    assert use(machine.env["PATH"]) == plain
    return plain


def changes(machine):
    return [entry for entry in machine.json("log") if entry["kind"] == "change"]


def with_timer(machine):
    units = machine.home / ".config/systemd/user"
    units.mkdir(parents=True, exist_ok=True)
    (units / "scraper.service").write_text("[Service]\nExecStart=/bin/true\n")
    (units / "scraper.timer").write_text("[Timer]\nOnCalendar=yearly\n[Install]\nWantedBy=timers.target\n")
    machine.outside("systemctl --user daemon-reload")
    return machine


def test_ansible(home):
    machine = with_timer(as_agent(Machine(home, real=True), ""))
    job, timer = {"name": "backup", "hour": "3"}, {"name": "scraper.timer", "scope": "user"}
    tasks = [
        {"cron": {**job, "job": "echo one"}},
        {"cron": {**job, "job": "echo two"}},
        {"cron": {**job, "job": "echo two"}},
        {"cron": {**job, "state": "absent"}},
        {"systemd_service": {**timer, "state": "started", "enabled": True, "daemon_reload": True}},
        {"systemd_service": {**timer, "state": "stopped", "enabled": False}},
    ]
    (home / "play.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))

    def play(path):
        command = (
            'ansible-playbook -i localhost, -c local -e "ansible_python_interpreter=$(command -v python)"'
        )
        said = machine.ok(f"{command} play.json", PATH=path, ANSIBLE_PIPELINING="1")
        return re.findall(r"(?m)^(ok|changed):", said), machine.table().strip()

    assert alike(machine, play) == (["changed", "changed", "ok", "changed", "changed", "changed"], "")
    assert len(changes(machine)) == 8


def test_python_crontab_in_one_long_process(home):
    machine = as_agent(Machine(home, real=True))

    def use(path):
        tables = machine.ok(f"python -c {shlex.quote(PYTHON_CRONTAB)}", PATH=path)
        machine.outside("crontab -r")
        return tables

    assert "0 2 * * * echo three" in alike(machine, use)
    assert len(changes(machine)) == 8


def test_a_long_process_removes_a_later_job_at_its_second_try(home):
    """Its first try cannot be told from writing back a copy that was read before the job came."""
    machine = as_agent(Machine(home, real=True), SYNC)
    (home / "client.py").write_text(
        "import crontab\n"
        "open('added').read()\n"
        "for _ in range(2):\n"
        "    tab = crontab.CronTab(user=True); tab.remove_all(command='echo backup')\n"
        "    try: tab.write(); print('written')\n"
        "    except OSError as error: print('refused' if 'returned 126' in str(error) else error)\n"
    )
    script = f"vitals refresh >/dev/null; mkfifo added; python client.py & {append(BACKUP)}; : >added; wait"
    assert (machine.ok(script).split(), machine.table()) == (["refused", "written"], SYNC)


def test_bash_completes_systemctl(home):
    if not (COMPLETION / "bash_completion").exists():
        pytest.skip("needs bash-completion")
    machine = with_timer(as_agent(Machine(home, real=True)))
    (home / "complete").write_text(f"""
        . {COMPLETION}/bash_completion; . {COMPLETION}/completions/systemctl
        for typed in 'start scr' 'enable scr' 'status scr' '--state act' '-t tim' 'daemon-rel'; do
            COMP_LINE="systemctl --user $typed"; COMP_POINT=${{#COMP_LINE}}
            COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _systemctl; printf '%s\\n' "${{COMPREPLY[@]}}" | sort
        done""")
    words = alike(machine, lambda path: machine.ok("bash complete", PATH=path)).split()
    assert {"scraper.timer", "active", "timer", "daemon-reload"} <= set(words)
    assert changes(machine) == []


@pytest.mark.parametrize("editor", EDITORS)
def test_an_editor_in_a_terminal(home, editor):
    if not shutil.which(editor):
        pytest.skip(f"needs {editor}")
    machine = as_agent(Machine(home, real=True), BACKUP)
    keys, ready = EDITORS[editor]

    def edit(path):
        env = {**machine.env, "PATH": path, "VISUAL": editor, "TERM": "vt100"}
        with pexpect.spawn("/bin/sh", ["-c", "crontab -e"], env=env, timeout=60) as terminal:
            terminal.expect(ready)
            # Debian takes a file saved in the second that it was made for unchanged.
            terminal.delaybeforesend = 1.1
            terminal.send(keys)
            terminal.expect("crontab: installing new crontab")
            terminal.expect(pexpect.EOF)
            status = terminal.wait()
        table = machine.table()
        machine.outside("crontab -", stdin=BACKUP.encode())
        return status, table

    assert alike(machine, edit) == (0, SYNC + BACKUP)
    assert len(changes(machine)) == 1
