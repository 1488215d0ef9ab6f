import pytest

from tests.viewing.browser import chromium, find_chromium


@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        pytest.skip("needs Chromium on PATH (apt install chromium) and the playwright package")
    with chromium() as started:
        yield started
