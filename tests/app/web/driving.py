"""What a user does on the web app's pages."""

from playwright.sync_api import expect

__all__ = ["choose_file", "downloaded", "enter_key", "expect", "press", "settled", "tab_to"]

expect.set_options(timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter_key(page, key):
    page.locator("input[type=password]").fill(key)
    page.keyboard.press("Enter")


def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text("utf-8-sig")


def settled(page):
    """Waits until nothing on the page is loading."""
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def tab_to(page, control):
    """Reaches a control by the Tab key alone."""
    expect(control).to_be_attached()
    for _ in range(60):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")
