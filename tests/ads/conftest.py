import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes below `tmp_path`, and returns the path."""

    def write_content(content, name="ads.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write_content
