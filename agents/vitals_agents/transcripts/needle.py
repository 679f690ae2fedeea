"""Rule out logs and lines by their bytes, so that a search decodes only those that may match."""

import os
import re

# No host's JSON escapes these, and no format adds or removes any inside a word.
_PLAIN = re.compile(r"[a-z0-9_.-]+")
_BLOCK = 1 << 20


class Needle:
    def __init__(self, text: str) -> None:
        self._text = text.lower()
        self._words = sorted({word.encode() for word in _PLAIN.findall(self._text)}, key=len, reverse=True)

    def is_in(self, text: str) -> bool:
        return self._text in text.lower()

    def may_be_in(self, data: bytes) -> bool:
        return all(map(data.lower().__contains__, self._words))

    def may_be_in_file(self, descriptor: int, end: int) -> bool:
        missing = self._words
        for offset in range(0, end, _BLOCK):
            if not missing:
                break
            block = os.pread(descriptor, _BLOCK + len(self._text), offset).lower()
            missing = [word for word in missing if word not in block]
        return not missing
