"""Frames a second in Chromium, on loopback and on slow links: python -m tests.viewer.speed NETWORK VIDEO"""

import shutil
import sys
import time
from contextlib import nullcontext

from playwright.sync_api import sync_playwright

from tests.viewer.harness import SlowLink, View, ask, next_frame

SECONDS = 8
MEGABITS = [8, 1, 0.25]
COUNT = """window.drawn = 0;
new MutationObserver(() => drawn++).observe(document.getElementById("figures"), {childList: true})"""


def measure(page):
    time.sleep(3)  # for it to settle on a size
    page.evaluate(COUNT)
    began = time.monotonic()
    time.sleep(SECONDS)
    drawn, width = page.evaluate("[drawn, document.querySelector('.large canvas').width]")
    return f"{drawn / (time.monotonic() - began):.1f} frames/s, {width} pixels wide"


def main():
    with View(*sys.argv[1:]) as view, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        next_frame(view.url)
        for megabits in (None, *MEGABITS):
            with SlowLink(view.url, megabits * 125_000) if megabits else nullcontext(view) as link:
                page = browser.new_page(viewport={"width": 1280, "height": 800})
                page.goto(link.url)
                shown, rate = measure(page), ask(view.url)[0]["channels"][0]["rate"]
                print(f"{f'{megabits} Mbit/s' if megabits else 'loopback'}: {shown}; the network {rate:.1f} frames/s")
                page.close()


if __name__ == "__main__":
    main()
