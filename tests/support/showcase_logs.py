"""Readable Claude Code and Codex logs of invented work."""

import json
import os
import re
import uuid
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from tests.support.played import edit, sh

HOUR, DAY = 3600, 86400
# What was asked, the module it concerns, and the last reply.
TASKS = {
    "shop": [
        ("Fix the rounding of discounts in the cart", "cart", "Discounts now round once, on the total."),
        ("Add an empty state to the order history", "orders", "The history now explains itself when empty."),
        ("Checkout is slow for big baskets. Find out why", "checkout", "One query per item; now one in all."),
        ("Let customers save several addresses", "addresses", "Added the table, the form and a migration."),
        ("Write tests for the gift card balance", "gift_cards", "Added 14 tests, and fixed an overdraft."),
    ],
    "billing-api": [
        ("Retry failed webhooks with backoff", "webhooks", "Deliveries are retried five times in an hour."),
        ("Page the invoices endpoint with a cursor", "invoices", "The endpoint takes a cursor and a limit."),
        ("Refunds are booked twice after a timeout", "refunds", "Refunds now carry an idempotency key."),
        ("Move the tax rates into the database", "tax", "Rates are in a table, with dates of validity."),
    ],
    "infra": [
        ("Alert when a certificate is about to expire", "certs", "The check warns 14 days ahead."),
        ("Cache dependencies between CI runs", "pipeline", "A run now takes 3 minutes instead of 9."),
        ("Check that last night's backup restores", "backup", "It restores, and the row counts match."),
    ],
    "feed-reader": [
        ("Skip entries that we have already seen", "dedupe", "Entries are now matched by canonical URL."),
        ("Import subscriptions from OPML", "opml", "The import works, nested folders included."),
    ],
}


class Work(NamedTuple):
    """One turn. Calls are those of `played`. With no `reply`, the turn is still open."""

    cwd: str
    prompt: str
    calls: list
    reply: str | None


def usual_work(rng, projects, steps):
    (project,) = rng.choices(list(TASKS), (5, 4, 2, 1))
    prompt, module, reply = rng.choice(TASKS[project])
    cwd = f"{projects}/{project}"
    path, test = f"{cwd}/src/{module}.py", f"pytest -q tests/test_{module}.py"
    calls = [sh(f"rg -n {module} src", f"src/{module}.py:12:def load_{module}(session):")]
    for step in range(steps):
        left = steps - step
        calls += [
            ("Read", {"file_path": path, "offset": 40 * step}, f"def step_{step}(items):\n    ...", False),
            edit(f"def step_{step}(items):", f"def step_{step}(items, *, strict=True):", path=path),
            sh(test, f"{left} failed, {30 + step} passed", True)
            if step % 4 == 1
            else sh(f"git diff --stat src/{module}.py", f"1 file changed, {3 * step + 2} insertions(+)"),
        ]
    if rng.random() < 0.3:
        calls.insert(0, ("mcp__github__get_issue", {"number": rng.randrange(80, 400)}, prompt, False))
    calls.append(sh(test, f"{30 + steps} passed in 1.8s"))
    return Work(cwd, prompt, calls, f"{reply} All {30 + steps} tests pass.")


class Log:
    """Rows are timed from zero, and moved when saved so that the last one falls at `end`."""

    def __init__(self, rng):
        self.rng, self.rows, self.clock, self.context = rng, [], 0.0, 0
        self.id = self.new_id()

    def new_id(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def add(self, seconds, row):
        self.clock += seconds
        self.rows.append((self.clock, row))

    def request(self):
        """Tokens that are cached, new and put out."""
        cached = self.context if self.context < 160_000 else 0
        new = self.rng.randrange(600, 4000) if cached else 18_000
        self.context = cached + new
        return cached, new, self.rng.randrange(150, 1400)

    def save(self, path, end):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            for clock, row in self.rows:
                stamp = _utc(end - self.clock + clock).isoformat(timespec="milliseconds")
                print(json.dumps({"timestamp": stamp[:-6] + "Z", **row}, separators=(",", ":")), file=file)
        os.utime(path, (end, end))


def _utc(time):
    return datetime.fromtimestamp(time, UTC)


def claude_code(home, rng, work, end, model="claude-sonnet-4-6", parent=None):
    """Returns the session's id. With `parent`, it is a subagent of that session."""
    log = Log(rng)
    agent = f"a{log.id[:6]}"
    common = {"sessionId": parent or log.id, "cwd": work.cwd, "version": "2.1.39", "gitBranch": "main"}
    common |= {"isSidechain": True, "agentId": agent} if parent else {}

    def say(role, seconds, content, **more):
        message = {"role": role, "content": content, **more}
        log.add(seconds, {"type": role, **common, "uuid": log.new_id(), "message": message})

    def answer(block, stop):
        cached, new, output = log.request()
        usage = {"input_tokens": 4, "output_tokens": output}
        usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": new}
        fields = {"id": f"msg_{log.new_id()}", "model": model, "stop_reason": stop, "usage": usage}
        say("assistant", rng.uniform(4, 25), [block], **fields)

    say("user", 0, work.prompt)
    for tool, given, output, failed in work.calls:
        call = f"toolu_{log.new_id()}"
        answer({"type": "tool_use", "id": call, "name": tool, "input": given}, "tool_use")
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        say("user", rng.uniform(1, 9) if tool == "Bash" else 0.2, [result])
    if work.reply:
        answer({"type": "text", "text": work.reply}, "end_turn")
    folder = home / ".claude/projects" / re.sub(r"\W", "-", work.cwd)
    log.save(folder / (f"{parent}/subagents/agent-{agent}.jsonl" if parent else f"{log.id}.jsonl"), end)
    return log.id


def codex(home, rng, work, end, model="gpt-5.3-codex"):
    """Returns the session's id."""
    log, total = Log(rng), Counter()

    def add(seconds, outer, **payload):
        log.add(seconds, {"type": outer, "payload": payload})

    def count(progress):
        cached, new, output = log.request()
        last = {"input_tokens": cached + new, "cached_input_tokens": cached, "output_tokens": output}
        total.update(last)
        info = {"total_token_usage": dict(total), "last_token_usage": last, "model_context_window": 258_400}
        limits = {"primary": _window(end, 300, progress), "secondary": _window(end, 10_080, progress)}
        add(0, "event_msg", type="token_count", info=info, rate_limits=limits)

    add(0, "session_meta", id=log.id, cwd=work.cwd, cli_version="0.104.0", model_provider="openai")
    add(1, "event_msg", type="task_started", turn_id=log.new_id())
    add(0, "turn_context", cwd=work.cwd, model=model)
    add(
        0, "response_item", type="message", role="user", content=[{"type": "input_text", "text": work.prompt}]
    )
    add(0, "event_msg", type="user_message", message=work.prompt)
    for number, (tool, given, output, failed) in enumerate(work.calls):
        kind, fields = _codex_call(tool, given)
        call = f"call_{log.new_id()}"
        add(rng.uniform(4, 25), "response_item", type=kind, call_id=call, **fields)
        count(number / len(work.calls))
        if fields["name"] == "exec_command":
            output = f"Process exited with code {int(failed)}\nOutput:\n{output}"
        add(rng.uniform(0.2, 6), "response_item", type=f"{kind}_output", call_id=call, output=output)
    if work.reply:
        content = [{"type": "output_text", "text": work.reply}]
        add(8, "event_msg", type="agent_message", message=work.reply)
        add(0, "response_item", type="message", role="assistant", content=content)
        count(1)
        add(0, "event_msg", type="task_complete", last_agent_message=work.reply)
    began = _utc(end - log.clock)
    log.save(home / f".codex/sessions/{began:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{log.id}.jsonl", end)
    return log.id


def _codex_call(tool, given):
    if tool == "Edit":
        change = f"*** Update File: {given['file_path']}\n@@\n-{given['old_string']}\n+{given['new_string']}"
        patch = f"*** Begin Patch\n{change}\n*** End Patch"
        return "custom_tool_call", {"name": "apply_patch", "input": patch}
    if tool == "Read":
        lines = f"{given['offset'] + 1},{given['offset'] + 40}p"
        tool, given = "Bash", {"command": f"sed -n {lines} src/{os.path.basename(given['file_path'])}"}
    name, given = ("exec_command", {"cmd": given["command"]}) if tool == "Bash" else (tool, given)
    return "function_call", {"name": name, "arguments": json.dumps(given)}


def _window(time, minutes, progress):
    """A usage window that fills as it runs out."""
    length = minutes * 60
    used = 70 * (time % length) / length + progress * 3000 / max(minutes, 300)
    return {
        "used_percent": round(used),
        "window_minutes": minutes,
        "resets_at": (time // length + 1) * length,
    }
