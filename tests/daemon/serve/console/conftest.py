import pytest

from tests.daemon.serve.console.helpers import SIZES, open_chromium, open_valley, paired


# For a module at a time, since Playwright keeps an asyncio loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    with open_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    with open_valley(tmp_path_factory.mktemp("valley")) as valley:
        yield valley


@pytest.fixture
def phone(browser, valley):
    with paired(browser, valley) as page:
        yield page


@pytest.fixture(params=SIZES)
def page(browser, valley, request):
    with paired(browser, valley, request.param) as page:
        yield page
