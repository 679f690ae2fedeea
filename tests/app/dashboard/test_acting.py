import html
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.test_trace import SECRET, Log
from tests.support import paseo as stand_in
from tests.support.dashboard import served
from vitals.dashboard.pages.scheduled import with_tildes
from vitals_agents.actions import ledger, summaries

PAGE = "/sessions/aaaa1111"
MARKUP = "<img src=x>"
REVIEW = {
    "asked": f"Fix {MARKUP}",
    "happened": f"It printed {SECRET}",
    "findings": ["No test was run."],
    "suggestions": ["Run the tests.", "/clear"],
}
_HOST = """#!/bin/sh
printf '%s\\n' "$(basename "$0") $*" >>"$HOME/calls"
cat >"$HOME/given"
while [ -e "$HOME/hold" ]; do sleep 0.05; done
cat "$HOME/reply"
"""


@pytest.fixture
def log(machine):
    machine.program("claude", _HOST)
    (machine.home / "reply").write_text(json.dumps(REVIEW))
    found = Log(start=time.time() - 3600)
    found.common["cwd"] = str(machine.home)
    return found.prompt(f"Fix checkout {SECRET}").reply("Done.")


def forms(page, verb):
    """Each such form's address and hidden fields."""
    found = re.findall(rf'(?s)<form[^>]* action="(/act/{verb}/[^"]+)"(.*?)</form>', page)
    hidden = r'type="hidden" name="(\w+)" value="([^"]*)"'
    return [
        (path, {key: html.unescape(value) for key, value in re.findall(hidden, body)}) for path, body in found
    ]


def press(site, page, verb, place=0, **typed):
    path, fields = forms(page, verb)[place]
    return site.post(path, **fields | typed)


def until(site, words, path=PAGE):
    deadline = time.monotonic() + 30
    while words not in (page := site.get(path).text):
        assert time.monotonic() < deadline, page
        time.sleep(0.1)
    return page


def calls(machine):
    return (machine.home / "calls").read_text().splitlines() if (machine.home / "calls").exists() else []


def test_a_double_click_and_a_reload_send_once(machine, log):
    with served(machine) as site:
        page = site.get(PAGE).text
        assert forms(page, "send") == forms(site.get(PAGE).text, "send")
        with ThreadPoolExecutor() as pool:
            clicks = pool.map(lambda _: press(site, page, "send", text="one\r\ntwo").status, range(3))
            assert list(clicks) == [303] * 3
        until(site, "Delivered")
        assert press(site, page, "send", text="one\r\ntwo").status == 303
        stale = press(site, page, "send", text=f"other {MARKUP}")
        assert stale.status == 409 and "already used" in stale.text and "other &lt;img" in stale.text
    assert len(ledger.messages()) == len(calls(machine)) == 1 and "aaaa1111" in calls(machine)[0]
    assert (machine.home / "given").read_text() == "one\ntwo"


def test_a_refusal_keeps_the_text_and_a_later_message_can_be_cancelled(machine, log):
    with served(machine) as site:
        refused = press(site, site.get(PAGE).text, "send", text="Carry on", at="teatime")
        assert refused.status == 409 and "teatime" in refused.text and ">Carry on</textarea>" in refused.text
        refused = press(site, refused.text, "send", text="Carry on", when="reset", at="18:30")
        assert "not both" in refused.text and not ledger.messages()
        later = time.strftime("%Y-%m-%d %H:%M", time.localtime(time.time() + 7200))
        assert press(site, refused.text, "send", text=f"{MARKUP} {SECRET}", at=later).status == 303
        for page in (site.get(PAGE).text, site.get("/").text):
            assert "service is not running" in page and MARKUP not in page and SECRET not in page
        assert press(site, page, "cancel").status == 303
        assert "Cancelled" in site.get(PAGE).text and not calls(machine)


def test_a_review_runs_off_the_request_and_offers_quick_replies(machine, log):
    (machine.home / "hold").touch()
    with served(machine) as site:
        site.cookie += "; vitals-language=zh-CN"
        page = site.get(PAGE).text
        excerpt = site.get(re.search(r'href="(/act/excerpt/[^"]+)"', page)[1]).text
        try:
            assert press(site, page, "review").status == 303
            press(site, until(site, "<progress"), "review")
        finally:
            (machine.home / "hold").unlink()
        site.cookie = site.cookie.partition(";")[0]
        page = until(site, "No test was run.")
        assert (machine.home / "given").read_text() == excerpt and "zh-CN" in excerpt
        assert SECRET not in excerpt + page and MARKUP not in page and len(calls(machine)) == 1
        assert re.findall(r"<button( disabled)?>Send<span", page) == ["", "", " disabled"]
        edit = re.findall(r'href="([^"]+draft=\w+)#reply', page)[1]
        assert ">Run the tests.</textarea>" in site.get(edit).text
        press(site, page, "send", 1)
        page = until(site, "Delivered")
        assert (machine.home / "given").read_text().endswith("holds.\n\nNo test was run.")
        (machine.home / "reply").write_text("Sorry.")
        press(site, page, "review")
        page = until(site, 'role="alert"')
        assert "JSON" in page and "No test was run." in page


def test_an_agent_starts_from_a_condensed_suggestion(machine, log):
    with served(machine) as site:
        press(site, site.get("/").text, "condense")
        until(site, "no reports to condense", "/")
        press(site, site.get(PAGE).text, "review")
        until(site, "No test was run.")
        condensed = {"suggestions": [{"text": f"Add {MARKUP} tests.", "reports": [1]}]}
        (machine.home / "reply").write_text(json.dumps(condensed))
        press(site, site.get("/").text, "condense")
        page = until(site, "Add &lt;img", "/")
        machine.program("claude", _HOST + "exit 1\n")
        assert [press(site, page, "start", host="claude-code").status for _ in range(2)] == [303, 303]
        assert "will not be sent again" in until(site, "Unproven", "/")
    assert len(calls(machine)) == 3 and (machine.home / "given").read_text() == f"Add {MARKUP} tests."


def test_a_turn_summary_offers_its_reply(machine, log):
    (folder := machine.home / ".config/vitals").mkdir(parents=True, exist_ok=True)
    (folder / "config.toml").write_text("[summaries]\nenabled = true\n")
    summaries.keep(
        "claude-code", "aaaa1111", summaries.TurnSummary(MARKUP, "Half", "Test", "Go on", time.time())
    )
    with served(machine) as site:
        page = site.get(PAGE).text
    assert "&lt;img" in page and MARKUP not in page and forms(page, "send")[0][1]["text"] == "Go on"


def test_a_paseo_agent_is_interrupted_and_archived_only_on_confirmation(machine, log):
    cli = stand_in.install(machine.bin)
    requests = [{"id": "aaaa", "tool": "Bash", "detail": MARKUP}, {"id": "bbbb", "tool": "Edit"}]
    cli.put("a1", session="aaaa1111", status="running", permissions=requests)
    with served(machine) as site:
        page = until(site, "Waiting for permission")
        assert MARKUP not in page and press(site, page, "permit", 1, answer="allow").status == 303
        assert press(site, page, "permit", answer="allow").status == 409
        assert cli.agent("a1")["answered"] == [["bbbb", "allow"]]
        asked = press(site, page, "send", text="Stop", interrupt="ask").text
        assert "Interrupt this agent?" in asked and not ledger.messages()
        press(site, asked, "send", confirmed="yes")
        asked = press(site, until(site, "Delivered"), "archive").text
        assert cli.agent("a1")["received"] == [["interrupt", "Stop"]]
        assert "currently running" in press(site, asked, "archive", confirmed="yes").text
        assert not cli.agent("a1")["archived"]
        asked = press(site, site.get(PAGE).text, "archive").text
        assert press(site, asked, "archive", confirmed="yes", force="yes").status == 303
    assert cli.agent("a1")["archived"]


def test_a_dashboard_that_an_agent_started_refuses_every_action(machine, log):
    with served(machine, CLAUDECODE="1") as site:
        page = site.get(PAGE).text
        assert "your own terminal" in page and press(site, page, "send", text="Go").status == 403
        for verb in ("review", "condense", "start", "cancel", "permit", "archive"):
            assert site.post(f"/act/{verb}/aaaa1111").status == 403
    assert not calls(machine) and not ledger.messages()


def test_the_list_counts_a_stuck_session_as_the_overview_does(machine):
    log = Log(start=time.time() - 3600).prompt("Go")
    for _ in range(20):
        log.run("make", "no rule", failed=True)
    with served(machine) as site:
        badge = re.search(r'<h3>(<span class="badge bad">.*?</span>)', site.get("/").text)[1]
        page = site.get("/sessions?view=needs").text
    assert badge in page and "/sessions/aaaa1111" in page


def test_only_the_home_folder_becomes_a_tilde(home):
    assert with_tildes(f"{home}/a is not in {home}.") == "~/a is not in ~."
    assert with_tildes(other := f"{home}2/a, {home}.old/a, /mnt{home}/a") == other
