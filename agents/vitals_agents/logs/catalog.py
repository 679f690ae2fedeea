"""Which hosts have logs, where they are, and who reads them. A reader is imported only when it is used."""

import os
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from vitals_agents import hosts
from vitals_agents.logs.reader import Reader
from vitals_core import config

_BUILT_IN = {host.name: host for host in hosts.HOSTS}


def names() -> list[str]:
    return [name for name in _BUILT_IN if find_spec(_module(name))]


def readers() -> dict[str, Reader]:
    return {name: reader_of(name) for name in names()}


def reader_of(host: str) -> Reader:
    """Raises KeyError for a name that no host has."""
    return cast(Reader, import_module(_module(_BUILT_IN[host].name)))


def roots_of(host: str) -> list[Path]:
    return reader_of(host).roots(config.entries("logs", _folders)[0].get(host, ()))


def is_verified(host: str) -> bool:
    return host in _BUILT_IN and _BUILT_IN[host].verified


def has_usage(host: str) -> bool:
    return host != "cursor"


def problems() -> list[str]:
    return config.entries("logs", _folders)[1]


def _module(host: str) -> str:
    return "vitals_agents.logs.readers." + host.replace("-", "_")


def _folders(_: str, value: object) -> Sequence[Path]:
    return [Path(os.path.expanduser(str(item))) for item in (value if isinstance(value, list) else [value])]
