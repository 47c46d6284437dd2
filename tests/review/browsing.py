"""The steps that the page's tests share."""

from playwright.sync_api import expect


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def paste(page, text):
    page.get_by_label("Or paste its lyrics").fill(text)
    page.get_by_role("button", name="Identify").click()


def ready_for(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(page.get_by_role("button", name="Reject")).to_be_enabled()


def line(page, side, number):
    return page.locator(f"#ev-lines .ev-line[data-side={side}][data-line='{number}']")
