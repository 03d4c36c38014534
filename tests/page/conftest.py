import itertools

import pytest

import browsing


@pytest.fixture(scope="session")
def browser():
    pytest.importorskip("playwright", reason="the page's tests need playwright")
    if not browsing.CHROMIUM:
        pytest.skip("the page's tests need chromium on PATH")
    with browsing.chromium() as running:
        yield running


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests, as a new one takes longer than most of them."""
    page = browser.new_page()
    page.set_default_timeout(60_000)
    return page


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a result's page, which must then log nothing, throw nothing and fetch nothing."""
    faults, numbers = [], itertools.count()
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda sent: sent.is_navigation_request() or faults.append(sent.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(result, around=None, width=1300, scheme="light"):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(result.draw(tmp_path / f"{next(numbers)}.html", around).as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
