"""Hide other people's values in a diff of a JSON or TOML file.

A neighbouring server's key can sit in any argument or address, under any name, so no pattern can pick
it out. Only keys and the values that vitals itself writes are shown.
"""

import re

from vitals_core.redact import MASK

_TOKEN = re.compile(
    r'(?P<string>"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\\n])*+"|\'[^\'\n]*+\')'
    r"(?P<key>(?=[ \t]*[:=]))?"
    r"|(?P<comment>(?://|#)[^\r\n]*+|/\*.*?\*/)"
    r"|(?<![\w.-])\d{4,}+",
    re.DOTALL,
)


def only_ours(text: str, ours: str) -> str:
    """`ours` is a file with nothing but our edits. The number of lines stays the same."""
    public = {found[0] for found in _TOKEN.finditer(ours)}

    def masked(found: re.Match[str]) -> str:
        if found["key"] is not None or found[0] in public:
            return found[0]
        hidden = MASK + "\n" * found[0].count("\n")
        if found["comment"]:
            return {"//": f"// {hidden}", "/*": f"/* {hidden} */"}.get(found[0][:2], f"# {hidden}")
        return f'"{hidden}"' if found["string"] else hidden

    return _TOKEN.sub(masked, text)
