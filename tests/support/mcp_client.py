"""Talk to `vitals mcp` over stdio, as a host does."""

import contextlib
import json
import subprocess


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.send(id=1, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, name, meta=None, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments, _meta=meta or {})
        assert not result.get("isError"), result
        return result["content"][0]["text"]


@contextlib.contextmanager
def connected(machine, name="test-client", **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        ["vitals", "mcp"], env={**machine.env, **env}, cwd=machine.home, **pipes
    ) as process:
        client = Client(process)
        about = {"name": name, "version": "1"}
        client.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        client.send(method="notifications/initialized")
        yield client
