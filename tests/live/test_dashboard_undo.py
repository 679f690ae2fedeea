import os
import re

from tests.support.dashboard import served
from tests.support.machine import Machine


def test_the_dashboard_starts_a_stopped_timer_again():
    machine = Machine(os.environ["HOME"], real=True)
    units = machine.home / ".config/systemd/user"
    units.mkdir(parents=True, exist_ok=True)
    (units / "tidy.service").write_text("[Service]\nType=oneshot\nExecStart=/bin/true\n")
    (units / "tidy.timer").write_text("[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n")
    for command in ("daemon-reload", "enable --now tidy.timer", "disable --now tidy.timer"):
        machine.ok(f"vitals refresh && systemctl --user {command}")
    undo = f"/changes/{machine.json('log')[0]['seq']}/undo"
    with served(machine) as site:
        digest = re.search(r'name="digest" value="(\w+)"', site.get(undo).text)[1]
        assert site.post(undo, digest=digest).status == 303
        assert 'class="run"' in site.get("/scheduled?q=tidy").text
    assert machine.ok("systemctl --user is-active tidy.timer") == "active\n"
