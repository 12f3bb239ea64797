import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobads.common.backup import back_up_file, keep_backups
from tests.helpers import read_visible_files


@given(st.lists(st.sampled_from([b"", b"a", b"b", b"ab\r\n", b"ab\n"]), max_size=8))
def test_each_content_is_kept_once(tmp_path_factory, contents):
    path = tmp_path_factory.mktemp("backup") / "task1.py"
    for content in contents:
        path.write_bytes(content)
        assert back_up_file(path).read_bytes() == content
    backups = {p.name: p.read_bytes() for p in path.parent.glob(".jobads/backup/*")}
    assert backups == {f"task1.{n}.py": c for n, c in enumerate(dict.fromkeys(contents), 1)}


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_ignores_the_backups(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / "a.txt").write_text("private")
    back_up_file(tmp_path / "a.txt")
    assert subprocess.check_output(["git", "status", "-s"], cwd=tmp_path) == b"?? a.txt\n"


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_a_private_file_has_a_private_backup(tmp_path):
    (tmp_path / "a.txt").touch(0o600)
    assert back_up_file(tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600


def test_files_are_restored_after_a_failure_and_reported_after_a_success(tmp_path, caplog):
    changed, deleted, created, unchanged = paths = [tmp_path / name for name in "abcd"]
    for path in (changed, deleted, unchanged):
        path.write_text("old")
    earlier_files = read_visible_files(tmp_path)

    def change_files(back_up_files):
        back_up_files(paths)
        changed.write_text("new")
        deleted.unlink()
        created.write_text("new")

    with pytest.raises(KeyboardInterrupt), keep_backups() as back_up_files:
        change_files(back_up_files)
        raise KeyboardInterrupt
    assert read_visible_files(tmp_path) == earlier_files and not caplog.text
    with keep_backups() as back_up_files:
        change_files(back_up_files)
    assert read_visible_files(tmp_path) == {changed: b"new", created: b"new", unchanged: b"old"}
    assert caplog.messages[0].endswith(f"{tmp_path / '.jobads' / 'backup'}: a.1, b.1")
