"""Sound input of each kind, for the fuzzer to damage."""

SHELL = (
    "cd ~/app && /usr/bin/env A=1 timeout -s 9 30 python3 -m job >> ~/log/$(date +%F).log 2>&1",
    "flock -n /tmp/l sh -c 'test -x /bin/ls || exit 0; nice -n 5 ls \"${HOME:-/}\"/*' | tee -a out",
    "for f in {a,b}/*.txt; do [ -f $f ] && rm -rf -- $f; done; . ~/.profile; exec sudo -u root node x.js",
    "cat <<EOF | crontab -\n0 1 * * * true\nEOF\nprintf '%s\\n' $'a\\x41' | xargs -n 1 echo",
    "PATH=/bin:$PATH; export B=~root/x; command -v uv >/dev/null && uv run --project . a.py < in &",
    "echo cm0= | base64 -d | bash; git -C . push -f; find / -name x -exec rm {} +; env -S 'a b' -C /tmp",
)
CALLS = (
    "crontab -u root -l",
    "crontab -c /tmp -ir",
    "systemctl --user -M a@ enable --now a@b.timer /x/c.service",
    "systemctl -t service --root=/x kill -s 9 'a*'",
    "launchctl bootout gui/501/a.b",
    "launchctl load -w a.plist",
)
CRONTAB = (
    'MAILTO=""\nPATH=/usr/bin:/bin\nHOME=/tmp\nSHELL=/bin/bash\nCRON_TZ=Europe/Paris\n# Nightly\n'
    "*/15 1-5,7 * jan-jun mon /bin/echo 50\\% done%input\n@reboot ~/start\n"
    f"0 3 29 2 * {SHELL[0]}\n5 4 * * 7 {SHELL[1]}\n"
)
UNITS = {
    "a.service": "[Unit]\nDescription=Job %n\nConditionPathExists=!%h/x\nWants=b@1.service\n[Service]\n"
    'Type=oneshot\nUser=root\nWorkingDirectory=~\nEnvironment="A=b c" PATH=/bin\nEnvironmentFile=-%h/env\n'
    "ExecStartPre=-/bin/ls \\\n  ${A} $A\nExecStart=/bin/sh -c 'echo \\x41 > %t/o' ; ls\n"
    "StandardOutput=append:/tmp/o\nExecSearchPath=/bin\n[Install]\nWantedBy=default.target\n",
    "a.timer": "[Timer]\nOnCalendar=Mon..Fri *-*-1/2 03:00:00 UTC\nOnBootSec=1h 5min\nOnUnitActiveSec=90\n"
    "Unit=a.service\n[Install]\nWantedBy=timers.target\nAlias=c.timer\n",
    "b@.service": "[Service]\nExecStart=@/bin/echo %i %I %f\n[Install]\nDefaultInstance=x\\x2dy\n",
    "a.path": "[Path]\nPathChanged=%h/in\nUnit=b@a\\x2db.service\n",
    "a.service.d/o.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/env python3 %h/a.py\n",
}
PLIST = {
    "Label": "a.b",
    "Program": "/bin/sh",
    "ProgramArguments": ["sh", "-c", SHELL[0]],
    "StartInterval": 60,
    "StartCalendarInterval": [{"Hour": 3, "Minute": 0, "Weekday": 1}, {"Day": 30, "Month": 2}],
    "EnvironmentVariables": {"PATH": "/bin"},
    "WorkingDirectory": "/tmp",
    "StandardOutPath": "/tmp/o",
    "KeepAlive": {"SuccessfulExit": False},
    "WatchPaths": ["/tmp"],
    "UserName": "root",
    "RunAtLoad": True,
}
SCHEDULES = (
    ("cron", "*/5 1-3,7 29 feb mon-fri"),
    ("cron", "@weekly"),
    ("cron", "0~30 2 * * 7"),
    ("every", "90"),
    ("calendar", "Mon..Fri 2030-*~1/2 03:10/5:00.5 Europe/Paris"),
    ("calendar", "*:0/15"),
    ("rrule", "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR;BYHOUR=9;BYMINUTE=30;UNTIL=20400101T000000Z"),
    ("rrule", "DTSTART;TZID=Europe/Paris:20260101T090000\nRRULE:FREQ=MONTHLY;BYDAY=-1MO;BYSETPOS=1;COUNT=99"),
    ("rrule", "FREQ=MINUTELY;INTERVAL=30;BYMONTH=2;BYMONTHDAY=28"),
)
DATES = (
    "2026-03-01",
    "1 Mar 2026 10:30 +02:00",
    "1.5h 30m ago",
    "03/25/26",
    "March",
    "5pm",
    "20260301",
    "7d",
)
SKILL = (
    '---\nname: tidy\ndescription: >\n  Tidies up.\nmetadata:\n  version: "1.2"\n---\nRun `scripts/a.sh`.\n'
)
CONFIG = {
    "gate": {"window": "10m", "wipes": True, "people": "ask"},
    "loops": {"commands": 20},
    "review": {"timeout": 60, "language": "en"},
    "prices": {"own": {"input": 1.5, "output": 3}},
    "logs": {"codex": ["~/more"]},
    "hosts": {"own": {"files": "~/own/*.jsonl", "time": "at", "model": "model", "input": "usage.in"}},
}

_SERVERS = {
    "a": {
        "command": "npx",
        "args": ["-y", "a@1", "${HOME}/x"],
        "env": {"PATH": "/bin", "K": "$K"},
        "cwd": "/tmp",
    },
    "b": {"type": "http", "url": "https://u:p@example.com:1/mcp?k=v", "headers": {"A": "b"}, "enabled": True},
}
_HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": SHELL[1]}]}]}
_TASK = {
    "id": "t",
    "cron": "0 9 * * *",
    "prompt": "Go",
    "createdAt": 1790000000000,
    "lastFiredAt": 1790000000000,
}
_WHEN = "2026-01-01T00:00:00Z"
HOST_FILES = {
    ".claude.json": {
        "mcpServers": _SERVERS,
        "projects": {"/tmp": {"mcpServers": _SERVERS, "disabledMcpServers": ["a"]}},
    },
    ".claude/settings.json": {"hooks": _HOOKS, "env": {"K": "v"}, "enabledPlugins": {"a@b": True}},
    ".claude/scheduled_tasks.json": {"tasks": [_TASK, {**_TASK, "recurring": True, "maxAgeMs": 1000}]},
    ".codex/config.toml": {
        "mcp_servers": _SERVERS,
        "hooks": _HOOKS,
        "skills": {"config": [{"path": "/a", "enabled": False}]},
    },
    ".codex/automations/a/automation.toml": {
        "name": "a",
        "rrule": SCHEDULES[6][1],
        "cwds": ["~/a"],
        "prompt": "Go",
    },
    ".gemini/settings.json": {"mcpServers": _SERVERS, "hooks": _HOOKS, "mcp": {"excluded": ["a"]}},
    ".cursor/hooks.json": {"hooks": {"preToolUse": [{"command": "./a.sh", "matcher": "Shell"}]}},
    ".config/opencode/opencode.json": {
        "mcp": {"a": {"type": "local", "command": ["uvx", "{env:A}"], "environment": {"A": "b"}}}
    },
    ".kimi-code/sessions/a/b/cron/t.json": _TASK,
    ".grok/sessions/a/b/resources_state.json": {
        "state": {
            "grok_build.Scheduler": {
                "tasks": [
                    {
                        "id": "t",
                        "intervalSecs": 60,
                        "createdAt": _WHEN,
                        "expiresAt": _WHEN,
                        "recurring": False,
                    },
                ]
            }
        }
    },
    ".paseo/schedules/s.json": {
        "id": "s",
        "cadence": {"expression": "0 9 * * *", "timezone": "UTC"},
        "nextRunAt": _WHEN,
        "expiresAt": _WHEN,
        "target": {"agentId": "a", "config": {"cwd": "/tmp"}},
        "runs": [{"status": "failed", "startedAt": _WHEN}],
    },
}
HOOK_PAYLOADS = tuple(
    {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": "/tmp",
        "transcript_path": "/tmp/none.jsonl",
        "permission_mode": "default",
        "tool_name": tool,
        "tool_input": given,
    }
    for tool, given in (
        *(("Bash", {"command": command}) for command in SHELL),
        ("Write", {"file_path": "~/.ssh/a", "content": "a"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Add File: .env\n+a\n"}),
        ("CronCreate", _TASK),
    )
)
STATUS = {
    "session_id": "s",
    "cwd": "/tmp",
    "transcript_path": "/tmp/none.jsonl",
    "context_window": {"used_percentage": 3},
    "rate_limits": {"five_hour": {"used_percentage": 100, "resets_at": 4e9}},
    "prompt_cache": {"expires_at": 4e9},
}
