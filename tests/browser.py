"""A real browser, for the pages that trustgap writes."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# Tries to leave a text node, a quoted attribute and the elements around it, and then to run and to fetch.
MARKUP = "\"'></title></pre></svg><script>window.ran = 1</script><img src=pixel.png onerror=ran=1>{{ 7 * 7 }}"


@contextmanager
def chromium():
    """Playwright's launcher, and the program for it to launch."""
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        pytest.fail("These tests need Chromium on PATH. On Debian: apt install chromium", pytrace=False)
    with sync_playwright() as playwright:
        yield playwright.chromium, path
