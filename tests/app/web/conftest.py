import pytest


@pytest.fixture
def page(browser):
    """A page whose test fails on a script's error, a breach of its policy, or a call elsewhere."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []

    def note_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            faults.append(request.url)

    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", note_console)
    page.on("request", note_request)
    yield page
    context.close()
    assert not faults


@pytest.fixture
def visit(page, sqlite_server):
    """Opens an address of the web app on the shared service, which has no keys."""

    def visit(fragment):
        page.goto("about:blank")
        page.goto(f"{sqlite_server.url}/#/{fragment}")

    return visit
