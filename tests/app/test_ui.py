import os
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *(
        "--disable-quic",
        "--no-first-run",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ),
]


def test_the_printed_address_shows_each_methods_accuracy_and_seconds(sweep, needs, tmp_path):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    needs(chromium, "needs chromium on PATH, or its path in CHROMIUM")
    command = [sys.executable, "-m", "gntk_bench", "ui"]
    hosts = set()
    with psutil.Popen(command, cwd=sweep.folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            address = ui.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            servers = ui.children(recursive=True)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
                page = browser.new_page(viewport={"width": 2400, "height": 900})
                page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
                page.route(
                    "**/assistant/**", lambda route: route.abort()
                )  # it looks for local LLMs
                page.goto(address)
                for result in sweep.results:
                    cell = page.get_by_text(str(result["seconds"]["total"]), exact=True)
                    row = page.locator("[role=row]").filter(has=cell)
                    expect(row).to_contain_text(result["params"]["method"], timeout=60_000)
                    expect(row).to_contain_text(result["params"]["arch"])
                    expect(row).to_contain_text(
                        str(result["metrics"]["accuracy"]).removesuffix(".0")
                    )
                page.screenshot(path=tmp_path / "dashboard.png")
        finally:
            ui.terminate()
    assert hosts - {None} == {"127.0.0.1"}
    assert psutil.wait_procs(servers, timeout=10)[1] == []
