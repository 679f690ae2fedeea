import os
import shutil
import subprocess
import sys

import pytest

from vitals_core import processes


def test_lineage_leads_upwards_to_older_processes():
    chain = processes.lineage()
    assert [found.pid for found in chain[:2]] == [os.getpid(), os.getppid()]
    assert chain[1].start <= chain[0].start <= processes.clock()


@pytest.mark.parametrize("read", [processes.process, processes._from_psutil])
def test_a_process_is_seen_until_it_ends_though_not_yet_collected(read):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert read(child.pid).parent == os.getpid()
        child.stdin.close()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert read(child.pid) is None
    assert read(child.pid) is None
    assert processes.command_line(child.pid) == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_awkward_name_and_arguments(tmp_path):
    program = tmp_path / "a) Z (b"
    program.symlink_to(shutil.which("sh"))
    argv = [str(program), "-c", "echo; read line", "two words", "", "last"]
    before = processes.clock()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        found = processes.process(child.pid)
        assert (found.name, processes.command_line(child.pid)) == ("a) Z (b", argv)
        assert before - 0.011 <= found.start <= processes.clock()
        assert processes.is_alive(child.pid, found.start)
        assert not processes.is_alive(child.pid, found.start - 1)
