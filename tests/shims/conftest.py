import pytest

from tests.shims.machine import GATE, SHELLS, Machine, make_python, shell_argv


@pytest.fixture(scope="session")
def gate_python(tmp_path_factory):
    return make_python(tmp_path_factory.mktemp("gate"), GATE)


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    return make_python(tmp_path_factory.mktemp("bare"))


@pytest.fixture(params=SHELLS)
def machine(request, tmp_path, gate_python):
    return Machine(tmp_path, shell_argv(request.param), gate_python)
