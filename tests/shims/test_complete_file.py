import os

from vitals_shims.real import complete_file


def test_a_python_without_memfd_still_hands_on_the_table(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with complete_file(b"@daily true\n") as descriptor:
        assert (os.read(descriptor, 99), os.fstat(descriptor).st_nlink) == (b"@daily true\n", 0)
