import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from jobads.common.errors import UserError
from jobads.common.files import copy_entries, copy_file, replace_file
from jobads.common.formatting import quote_argument
from tests.helpers import read_all_files

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes and links")


def write_text(path, text):
    with replace_file(path) as temporary_path:
        temporary_path.write_text(text)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_text(path := tmp_path / "a.csv", "old")
    with pytest.raises(KeyboardInterrupt), replace_file(path) as temporary_path:
        temporary_path.write_text("new")
        raise KeyboardInterrupt
    assert read_all_files(tmp_path) == {path: b"old"}


@pytest.mark.parametrize(
    "create_error",
    [
        lambda target: OSError(28, "No space left"),
        lambda target: OSError("No space left"),
        lambda target: OSError(28, "No space left", target),
        lambda target: OSError(28, "No space left", "source.csv", None, target),
    ],
    ids=["write", "no errno", "open", "copy"],
)
def test_a_failed_write_names_its_file(tmp_path, create_error):
    with pytest.raises(OSError) as error, replace_file(tmp_path / "a.csv") as temporary_path:
        raise create_error(str(temporary_path))
    assert str(error.value).endswith(f"No space left: {str(tmp_path / 'a.csv')!r}")


def test_a_failed_read_during_a_write_keeps_its_own_filename(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.csv"):
        copy_file(tmp_path / "missing.csv", tmp_path / "a.csv")


@needs_posix
def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    (target := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink() and target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_eight_writers_in_one_directory_do_not_disturb_each_other(tmp_path):
    barrier = Barrier(8, timeout=60)

    def write_number(number):
        with replace_file(tmp_path / f"{number}.csv") as temporary_path:
            temporary_path.write_text(str(number))
            barrier.wait()

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(write_number, range(8)))
    assert read_all_files(tmp_path) == {tmp_path / f"{n}.csv": b"%d" % n for n in range(8)}


def test_a_file_that_is_open_in_excel_blocks_only_its_own_replacement(tmp_path, monkeypatch):
    def replace_unless_locked(source, target, replace=os.replace):
        if target.name == "audit.csv":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    with pytest.raises(UserError, match=r"audit\.csv.*close it"):
        write_text(tmp_path / "audit.csv", "new")
    write_text(tmp_path / "vocab.txt", "new")
    assert os.listdir(tmp_path) == ["vocab.txt"]


@needs_posix
@pytest.mark.parametrize("create", [os.mkdir, getattr(os, "mkfifo", None)])
def test_only_a_regular_file_is_replaced(tmp_path, create):
    create(tmp_path / "out")
    with pytest.raises(UserError, match="not a file"):
        write_text(tmp_path / "out", "new")


def test_copied_entries_replace_their_counterparts_whole(tmp_path):
    for name in ["new/a.csv", "new/model/1", "out/a.csv", "out/model/2", "out/notes"]:
        write_text(tmp_path / name, name)
    output_directory = tmp_path / "out"
    paths = copy_entries(tmp_path / "new", output_directory)
    assert paths == [output_directory / "a.csv", output_directory / "model"]
    contents = sorted(read_all_files(output_directory).values())
    assert contents == [b"new/a.csv", b"new/model/1", b"out/notes"]


@pytest.mark.parametrize(
    ("platform", "argument", "expected"),
    [
        ("linux", "my ads/task1.py", "'my ads/task1.py'"),
        ("win32", r"my ads\task1.py", r'"my ads\task1.py"'),
        ("win32", r"C:\café\task1.py", r"C:\café\task1.py"),
        ("win32", "R&D.csv", '"R&D.csv"'),
    ],
)
def test_arguments_are_quoted_for_the_platforms_shell(monkeypatch, platform, argument, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert quote_argument(argument) == expected
