"""A stateful stand-in for the `paseo` CLI, with the hazards that Paseo's manual and source describe.

`install(bin_dir, release)` writes the executable and returns a handle on its state. The releases:
"older" has no `--behavior`, "newer" offers a person steer and interrupt, and "queueing" offers queue too.
"""

import argparse
import fcntl
import json
import os
import shlex
import sys
import time
from pathlib import Path

RELEASES = {"older": [], "newer": ["steer", "interrupt"], "queueing": ["queue", "steer", "interrupt"]}


class StandIn:
    """The state has `agents`, `calls`, and `faults`: by command, "hang", "garble" or an error's code."""

    def __init__(self, path):
        self.path = path

    def state(self):
        return json.loads(self.path.read_text())

    def agent(self, name):
        """`received` holds [how, text] for each message, and `answered` [request, verdict]."""
        return self.state()["agents"][name]

    def put(self, name, *, session=None, **fields):
        """Add an agent or change it. With `session`, write Paseo's record too, which joins it to a log."""
        state = self.state()
        blank = {"provider": "claude", "status": "idle", "archived": False}
        blank |= {"permissions": [], "received": [], "answered": []}
        agent = state["agents"][name] = state["agents"].get(name, blank) | fields
        self.path.write_text(json.dumps(state))
        if session:
            path = Path.home() / ".paseo/agents/project" / f"{name}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            record = {"id": name, "provider": agent["provider"], "lastStatus": agent["status"]}
            path.write_text(json.dumps(record | {"persistence": {"sessionId": session}}))

    def fault(self, command, fault):
        state = self.state()
        state["faults"][command] = fault
        self.path.write_text(json.dumps(state))


def install(bin_dir, release="newer"):
    path, program = Path(bin_dir) / "paseo.json", Path(bin_dir) / "paseo"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"release": release, "agents": {}, "calls": [], "faults": {}}))
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", __file__, str(path)])} "$@"\n')
    program.chmod(0o755)
    return StandIn(path)


def fail(code, message):
    sys.exit(json.dumps({"error": {"code": code, "message": message}}, indent=2))


def usage(behaviors):
    lines = [
        "Usage: paseo send [options] <id> [prompt]",
        "",
        "Options:",
        "  --prompt-file <path>  Read a file",
    ]
    if behaviors:
        lines += ["  --behavior <mode>     What to do with a running turn: steer or interrupt."]
        lines += [" " * 24 + "Between agents the default is queue"]
    if "queue" in behaviors:
        lines += [" " * 24 + f"(choices: {json.dumps(behaviors)[1:-1]})"]
    return "\n".join([*lines, "  --no-wait             Return at once"])


def parse(argv, behaviors):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.error = lambda message: sys.exit(f"error: unknown option: {message}")
    parser.add_argument("words", nargs="+")
    parser.add_argument("--prompt-file")
    for flag in ("--json", "--no-wait", "--force"):
        parser.add_argument(flag, action="store_true")
    parser.set_defaults(behavior=None)
    if behaviors:
        parser.add_argument("--behavior", choices=behaviors)
    return parser.parse_args(argv)


def send(agent, options, behaviors):
    text = Path(options.prompt_file).read_bytes().decode()
    how = options.behavior or ("queue" if behaviors and "PASEO_AGENT_ID" in os.environ else "interrupt")
    can_steer = agent["provider"] in ("claude", "codex", "opencode", "pi") and not text.startswith("/")
    if agent["status"] != "running":
        how = "start"
    elif how == "steer" and not can_steer:
        how = "interrupt"
    if how != "queue":
        agent["answered"] += [[request["id"], "deny"] for request in agent["permissions"]]
        agent["permissions"] = []
    agent["received"].append([how, text])
    agent["status"] = "running"
    return {"status": "queued" if how == "queue" else "sent"}


def permit(agent, verdict, start=""):
    chosen = [request for request in agent["permissions"] if request["id"].startswith(start)]
    if not chosen:
        fail("PERMISSION_NOT_FOUND", f"Permission request not found: {start}")
    for request in chosen[:1] if start else chosen:
        agent["permissions"].remove(request)
        agent["answered"].append([request["id"], verdict])
    return []


def act(state, options, behaviors):
    command, *words = options.words
    if options.words == ["permit", "ls"]:
        return [
            {"id": each["id"][: None if behaviors else 8], "agentId": name, "name": each["tool"]}
            | {"description": each.get("detail", "-")}
            for name, agent in state["agents"].items()
            for each in agent["permissions"]
        ]
    name = words.pop(1 if command == "permit" else 0)
    agent = state["agents"].get(name) or fail("AGENT_NOT_FOUND", f"Agent not found: {name}")
    if command == "inspect":
        pending = [{"id": each["id"], "tool": each["tool"]} for each in agent["permissions"]]
        return {"Id": name, "Provider": agent["provider"], "Status": agent["status"]} | {
            "PendingPermissions": pending
        }
    if command == "send":
        return send(agent, options, behaviors)
    if command == "permit":
        return permit(agent, *words)
    assert command == "archive"
    if agent["status"] == "running" and not options.force:
        fail("AGENT_RUNNING", f"Agent {name} is currently running")
    agent.update(archived=True, status="closed")
    return {"agentId": name, "status": "archived"}


def main(path, *argv):
    with open(path, "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = json.load(file)
        behaviors, fault = RELEASES[state["release"]], state["faults"].get(argv[0])
        if "--help" in argv:
            return print(usage(behaviors))
        if "PASEO_HOST" in os.environ or fault == "DAEMON_NOT_RUNNING":
            fail("DAEMON_NOT_RUNNING", "Cannot connect to daemon")
        options = parse(argv, behaviors)
        reply = act(state, options, behaviors)
        state["calls"].append(argv)
        file.seek(0)
        file.truncate()
        json.dump(state, file)
    # These faults come after the deed, which is what makes a delivery uncertain.
    if fault == "hang" or (argv[0] == "send" and not options.no_wait):
        time.sleep(60)
    if fault and fault.isupper():
        fail(fault, "the connection was lost")
    return print("<html>" if fault == "garble" else json.dumps(reply))


if __name__ == "__main__":
    main(*sys.argv[1:])
