"""Keep the values of a server's env and headers out of all that is said about it."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote

from vitals_agents.inventory.model import Server
from vitals_core.redact import MASK, redact_argv

# A shorter value, such as "1" or "dev", is masked only as a word of its own.
_DISTINCT_LENGTH = 6
_REFERENCE = r"\$\{(?:env:)?\w+\}|\$[A-Z_][A-Z0-9_]*|\{env:\w+\}"


def masker(servers: Iterable[Server]) -> Callable[[str], str]:
    values = {
        value.strip() for server in servers for value in (*server.env.values(), *server.headers.values())
    }
    values |= {default for value in values for default in re.findall(r":-([^{}]+)\}", value)}
    values |= {
        m[1] for value in values if (m := re.fullmatch(r"(?i)(?:bearer|basic|token|bot) +(.+)", value))
    }
    values = {value for value in values if value and not re.fullmatch(_REFERENCE, value)}
    values |= {quote(value, safe="", errors="replace") for value in values}
    longest_first = sorted(values, key=lambda value: (-len(value), value))

    def mask(text: str) -> str:
        for value in longest_first:
            if len(value) >= _DISTINCT_LENGTH:
                text = text.replace(value, MASK)
            elif value in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(value)}(?![\w.-])", MASK, text)
        return text

    return mask


def safe_words(argv: Sequence[str], mask: Callable[[str], str]) -> list[str]:
    """Masking can hide what redaction looks for, and the reverse. Where the order matters, the word goes."""
    masked_first = redact_argv([mask(word) for word in argv])
    redacted_first = map(mask, redact_argv(argv))
    return [one if one == other else MASK for one, other in zip(masked_first, redacted_first, strict=True)]


def as_line(words: Sequence[str]) -> str:
    """Quoted for a shell, though not for the sake of a mask alone."""
    unmasked = ((word, word.replace(MASK, "x")) for word in words)
    return " ".join(word if shlex.quote(bare) == bare else shlex.quote(word) for word, bare in unmasked)
