"""Reading `.env` files and private keys. Listing, writing and handing them to their own programs pass."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from vitals_gatekeeper.guard.commands import Run, files
from vitals_gatekeeper.guard.dangers.arguments import COPIERS, Arguments, Findings, brief, tool_paths
from vitals_gatekeeper.guard.dangers.git import subcommand
from vitals_gatekeeper.guard.model import ToolUse

_SAMPLES = {"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "pub", "md"}
_SEARCHERS = {"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "sed", "awk", "gawk", "jq", "yq"}
_SEARCH_VALUES = (
    "-e --regexp --expression -f --file -g --glob --exclude --include --exclude-dir -A -B -C -m --max-count"
)
_ONLY_NAMES = {"--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--quiet"}
_READERS = (
    "cat tac nl head tail less more bat batcat view vi vim nvim nano emacs strings xxd od hexdump base64 "
    "base32 cut sort uniq paste rev fold tr column pr comm join diff sdiff dd iconv zcat gzip tar zip 7z "
    "curl wget http source . perl expand fmt"
)


def in_tool(use: ToolUse) -> Findings:
    if use.kind in ("read", "mcp"):
        yield from _findings(tool_paths(use))


def check(run: Run) -> Findings:
    words = _read(run)
    unplaced = [word for word in words if not word.startswith("-") and not files.joined(word, run.cwd)]
    yield from _findings([*run.reads, *files.named(words, run.cwd), *unplaced])


def _read(run: Run) -> list[str]:
    words = run.argv[1:]
    if run.program in _SEARCHERS:
        given = Arguments(words, _SEARCH_VALUES + (" -t --type -T" if run.program == "rg" else ""))
        if run.program in ("jq", "yq"):
            return given.operands[1 + 2 * len(given.values("--argjson")) :]
        if run.program.endswith(("grep", "rg")) and _prints_no_lines(given):
            return []
        if run.program == "sed" and given.has("-i", "--in-place"):
            return []
        has_pattern = given.has("-e", "--regexp", "--expression", "-f", "--file")
        selected = [word for word in given.values("--include", "-g", "--glob") if not word.startswith("!")]
        return [*given.operands[0 if has_pattern else 1 :], *selected]
    if run.program in COPIERS and run.program not in ("mv", "ln"):
        *sources, target = Arguments(
            words, "-i -e -o -P --exclude" if run.program != "cp" else ""
        ).operands or [""]
        # A copy under another secret name, such as `.env.bak`, is still guarded.
        return [] if ":" not in target and _is_secret(target) else sources
    if run.program == "openssl" and words and words[0] in ("rsa", "ec", "pkey", "base64", "enc"):
        prints_key = not {"-pubout", "-out"} & set(words) and ("-text" in words or "-noout" not in words)
        return list(words[1:]) if prints_key else []
    if run.program in ("source", "."):
        return list(words[:1])
    if run.program in _READERS.split():
        valued = "--exclude --key --cert --cacert --output" + {"zip": " -x", "curl": " -o -E"}.get(
            run.program, ""
        )
        attached = [word for word in words if word.startswith("-") and re.search("@|file=", word)]
        return [word for word in Arguments(words, valued).operands + attached if not word.startswith("of=")]
    verb, *rest = subcommand(run)
    if verb in ("show", "diff", "cat-file", "blame"):
        if _ONLY_NAMES & set(rest) and not {"-p", "--patch"} & set(rest):
            return []
        return [word.rpartition(":")[2] for word in rest if not word.startswith((":!", ":^", ":(exclude"))]
    return []


def _prints_no_lines(search: Arguments) -> bool:
    # By whole names, because `--file` would pass for an abbreviation of `--files`.
    lists = any(name.startswith("--files") for name, _ in search.options)
    return lists or search.has("-q", "--quiet", "--silent", "-l", "-L", "-c", "--count")


def _findings(paths: Iterable[str]) -> Findings:
    for path in paths:
        if "\0" not in path and (_is_secret(path) or _is_secret(os.path.realpath(path))):
            yield "read-secrets", f"{brief(path)} holds secrets. Ask the user for what you need from it."


def _is_secret(path: str) -> bool:
    folder, name = os.path.split(path.lower())
    if _SAMPLES & set(re.split(r"[._-]", name)):
        return False
    if name == ".env" or name.startswith((".env.", ".env-", ".env_")) or name.endswith(".env"):
        return not os.path.isdir(path)
    if name.startswith(".e") and fnmatchcase(".env", name):
        return True
    if name == ".ssh" or folder.endswith("/.gnupg/private-keys-v1.d"):
        return True
    if folder.endswith(("/.ssh", "/.ssh/**")):
        return not name.startswith(("config", "known_hosts", "authorized_keys", "allowed_signers"))
    if name.endswith(".pem"):
        return (
            ("key" in name.replace("pubkey", "") and "public" not in name)
            or "priv" in name
            or _holds_key(path)
        )
    if name.startswith(("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")):
        return not name.endswith((".py", ".go", ".rs", ".js", ".ts"))
    is_host_key = name.startswith("ssh_host_") and name.endswith("_key")
    return is_host_key or name.endswith((".key", ".p12", ".pfx", ".ppk"))


def _holds_key(path: str) -> bool:
    """A `.pem` file is as often a public certificate."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return b"PRIVATE KEY-----" in file.read(65536)
    except OSError:
        pass
    return not re.search("cert|chain|ca|pub|crt|csr", os.path.basename(path))
