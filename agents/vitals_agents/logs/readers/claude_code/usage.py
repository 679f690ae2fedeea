"""Gather the lines of each response into one request."""

from vitals_agents.logs.decoding import key, tokens
from vitals_agents.logs.readers.claude_code.rows import Count, Row, Usage
from vitals_agents.logs.records import Request

_SPEEDS = ("priority", "batch", "flex")


class Requests:
    def __init__(self, found: list[Request]) -> None:
        self._found = found
        self._places: dict[tuple[str, Count, Count, Count, str, float], int] = {}

    def add(
        self, name: str, model: str, usage: Usage, row: Row, session: str, time: float, rank: float
    ) -> int | None:
        """The request's key, or None if nothing was spent. Gateways reuse a `name`, hence the counts."""
        if usage.iterations:
            advice = (step for step in usage.iterations if step and step.type == "advisor_message")
            for number, step in enumerate(advice):
                plain = Row(git_branch=row.git_branch)
                self.add(
                    f"{name} advisor {number}", step.model or "unknown", step, plain, session, time, rank
                )
        fresh, written, read = (
            usage.input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        )
        output = tokens(usage.output_tokens)
        found = self._found
        identity = name, fresh, written, read, session, rank
        place = self._places.get(identity)
        if place is not None:
            known = found[place]
            if output > known[5] or time < known[2] or (usage.speed and usage.speed != "standard"):
                speed = known.speed or _speed(usage)
                middle = min(time, known[2]), model, known[4], max(output, known[5])
                cost = known.logged_usd if output < known[5] else row.cost
                found[place] = tuple.__new__(Request, (*known[:2], *middle, *known[6:12], speed, 1, cost))
            return known[0]
        fresh, written, read, hour = tokens(fresh), tokens(written), tokens(read), 0
        if lifetimes := usage.cache_creation:
            hour = tokens(lifetimes.ephemeral_1h_input_tokens)
            written = written or hour + tokens(lifetimes.ephemeral_5m_input_tokens)
            hour = min(hour, written)
        if not (fresh or output or written or read):
            return None
        request = key(f"claude-code {name} {fresh} {written} {read}")
        self._places[identity] = len(found)
        # Made without the class's own constructor, which takes twice as long.
        values = (
            request, session, time, model, fresh, output, read, written, hour,
            rank, row.git_branch or None, "", _speed(usage), 1, row.cost,
        )  # fmt: skip
        found.append(tuple.__new__(Request, values))
        return request


def _speed(usage: Usage) -> str:
    if usage.speed and usage.speed != "standard":
        return usage.speed
    return usage.service_tier if usage.service_tier and usage.service_tier in _SPEEDS else ""
