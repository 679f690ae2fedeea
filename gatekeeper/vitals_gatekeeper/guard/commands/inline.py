"""The plainest calls in a one-line Python, Node, Perl or Ruby program, as the commands they amount to."""

import os
import re
from collections.abc import Iterator

_STRING = r"""'[^'\n]*'|"[^"\n]*\""""
# Strings are matched first so that a call quoted within one is passed over.
_CALL = (
    rf"{_STRING}|\b(system|popen|execSync|rmtree|rm_rf|open|readFileSync|writeFileSync)\(\s*"
    rf"((?:os\.path\.)?expanduser\()?({_STRING})\)?(?=\s*[,);]|\.|$)(\s*,\s*['\"][wax])?"
)


def commands_in(code: str) -> Iterator[list[str]]:
    for call, expands, literal, writing in re.findall(_CALL, code):
        text = os.path.expanduser(literal[1:-1]) if expands else literal[1:-1]
        if call in ("system", "popen", "execSync"):
            yield ["sh", "-c", text]
        elif call in ("rmtree", "rm_rf"):
            yield ["rm", "-r", text]
        elif call:
            yield ["tee" if writing or call == "writeFileSync" else "cat", text]
