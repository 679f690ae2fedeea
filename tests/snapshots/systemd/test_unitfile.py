import pytest

from vitals_snapshots.schedulers.systemd.unitfile import parse

CLEAN = b"[Service]\n# note\nExecStart=/bin/a\\\n; between\nb # kept\n\tNice = 5 \n"


@pytest.mark.parametrize(
    "content", [CLEAN, CLEAN.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + CLEAN, CLEAN[:-1]]
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert parse(content).settings == (
        ("Service", "ExecStart", "/bin/a b # kept", 3),
        ("Service", "Nice", "5", 6),
    )


def test_only_an_unescaped_backslash_outside_a_comment_continues_a_line():
    unit = parse(b"Early=1\n[S]\n# c\\\nA=x\\\\\nnonsense\nB=\xff\\")
    assert [(s.key, s.value) for s in unit.settings] == [("A", "x\\\\"), ("B", "\udcff")]


def test_drop_ins_add_to_lists_and_reset_them():
    unit = parse(
        b"[Unit]\nAfter=a b\n[Timer]\nOnCalendar=daily\nPersistent=Yes\n[Service]\nExecStart=a",
        b"[Unit]\nAfter=\nAfter=c\n[Timer]\nOnBootSec=\nPersistent=maybe\n[Service]\nExecStart=\nExecStart=b",
        b"ExecStart=no section\n[Service]\nExecStart=c",
    )
    assert unit.values("Service", "ExecStart") == ["b", "c"]
    assert unit.words("Unit", "After") == ["a", "b", "c"]
    assert unit.value("Timer", "OnCalendar", "none") == "none"
    assert unit.flag("Timer", "Persistent")
