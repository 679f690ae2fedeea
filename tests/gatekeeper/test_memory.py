import time

from vitals_gatekeeper.gate import callers, races


def test_a_look_reports_the_loss_of_a_job_that_the_caller_added_since_its_last(machine):
    machine.outside("echo '0 1 * * * date' | crontab -")
    machine.ok("vitals refresh; (crontab -l; echo '0 2 * * * uptime') | crontab -")
    machine.outside("echo '0 1 * * * date' | crontab -")
    (change,) = machine.json("refresh")["changes"]
    assert (change["action"], change["subject"]) == ("removed", "0 2 * * * uptime")


def test_a_race_is_still_caught_after_the_clock_steps(monkeypatch):
    caller, job = callers.current(), b"0 1 * * * date\n"
    began_before = races.Command([(-1, 0.0)])
    races.record_write(caller, "cron", b"", job)
    stepped = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: stepped)
    assert races.lost_lines(races.events_of("cron"), began_before, job, b"") == ["0 1 * * * date"]
