import pages
import pytest


@pytest.fixture(scope="session")
def manual():
    return pages.manual()


@pytest.fixture
def planted(tmp_path):
    """Makes a page of a text, to show that a check finds the fault in it."""

    def write(text):
        path = tmp_path / "planted.md"
        path.write_text(text)
        return pages.Page(path)

    return write
