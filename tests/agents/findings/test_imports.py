import subprocess
import sys

# A cycle shows only when one particular module of it is the first to be imported.
EACH_FIRST = """
import importlib, pkgutil, sys
from vitals_agents import findings
for name in [found.name for found in pkgutil.walk_packages(findings.__path__, "vitals_agents.findings.")]:
    for loaded in [each for each in sys.modules if each.startswith("vitals_agents.findings")]:
        del sys.modules[loaded]
    print(importlib.import_module(name).__name__)
"""


def test_any_finding_can_be_imported_first():
    done = subprocess.run([sys.executable, "-c", EACH_FIRST], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "vitals_agents.findings.burnout" in done.stdout.split()
