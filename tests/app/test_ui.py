"""The dashboard in a browser. One store and one `gntk-bench ui` serve all but the last test."""

import os
import re
import shutil
import signal
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from gntk_bench.app.commands.ui import free_port
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import result_from
from tests.app.conftest import SMALL, Running, wait_until

OFFLINE = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
WINDOW = {"width": 1280, "height": 720}
MOLECULES = "dataset=file", "dataset.path=my_set.csv", *SMALL[1:]
MINE = "my_set.csv (target size)"
# Neither the order in which they ran, nor the alphabet's.
ROWS = [
    *(f"{m} {arch} on motifs (3 folds)" for arch in ("gcn", "gin") for m in ("gnn", "gntk")),
    *(f"{m} gin on motifs (4 folds)" for m in ("gnn", "gntk")),
    *(f"{model} on {MINE}" for model in ("gnn gin", "gntk gin", "bag_of_nodes")),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory, empty_store):
    """Two data sets, two fold counts, a regression, a failed job and unconverged networks."""
    folder = tmp_path_factory.mktemp("dashboard")
    shutil.copy(empty_store, folder)
    rows = [f"{'C' * n}{end},{n + len(end) / 4}" for n in range(1, 11) for end in ("O", "=N")]
    (folder / "my_set.csv").write_text("\n".join(["smiles,size", *rows]))
    for status, arguments in [
        (0, ["-m", "method=bag_of_nodes,gntk,gnn", *MOLECULES]),
        (0, ["-m", "method=gntk,gnn", "arch=gin,gcn", *SMALL]),
        (1, [*MOLECULES, "dataset.target=sise"]),
        (0, ["-m", "method=gntk,gnn", *SMALL, "protocol.folds=4"]),
    ]:
        done = Running(folder, *arguments).wait()
        assert done.status == status, done.err
    return done


@contextmanager
def dashboard(folder, *arguments):
    ui = Running(folder, "ui", *arguments)
    try:
        wait_until(lambda: ui.out.endswith("\n"), ui)
        servers = psutil.Process(ui.process.pid).children(recursive=True)
        yield ui.out.strip()
    finally:
        done = ui.stop(signal.SIGTERM)
    assert (done.status, "warning" in done.err) == (0, False), done.err
    assert psutil.wait_procs(servers, timeout=10)[1] == []


@pytest.fixture(scope="module")
def address(store, browser):
    with dashboard(store.folder, "--port", str(free_port())) as printed:
        yield printed


@pytest.fixture(scope="module")
def browser(needs):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    needs(chromium, "needs chromium on PATH, or its path in CHROMIUM")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@contextmanager
def new_page(browser):
    """As a new user's, with nothing remembered."""
    hosts = set()
    with browser.new_context(viewport=WINDOW) as context:
        context.set_default_timeout(60_000)
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        context.route("**/assistant/**", lambda route: route.abort())  # it looks for local LLMs
        yield context.new_page()
    assert hosts - {None} == {"127.0.0.1"}


@pytest.fixture(scope="module")
def tab(browser):
    """Shared, since loading MLflow's scripts takes seconds."""
    with new_page(browser) as page:
        yield page


@pytest.fixture
def page(tab, address):
    tab.set_viewport_size(WINDOW)
    tab.goto(address)
    return tab


def cell(page, row, column):
    return page.locator(f'[role=row][row-index="{row}"] [col-id="{column}"]')


def open_run(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text("About this run")).to_be_visible()


def assert_side_by_side(page, names, results):
    """These rows, in this order, each with its own result's numbers in view."""
    runs = {result["run_id"]: result_from(result) for result in results}
    for row, name in enumerate(names):
        link = cell(page, row, "attributes.`Run Name`").get_by_role("link")
        expect(link).to_have_text(name)
        result = runs[re.search(r"runs/(\w+)", link.get_attribute("href"))[1]]
        assert name.startswith(result.params["method"])
        unit, error = (100, 0.051) if result.data.classes else (1, 0)
        for column, value, tolerance in [
            ("score", unit * result.score, {"abs": error, "rel": 0.005}),
            ("deviation", unit * result.score_std, {"abs": error, "rel": 0.05}),
            ("seconds", result.method_seconds, {"abs": 0.051}),
        ]:
            shown = cell(page, row, f"metrics.`{column}`")
            expect(shown).to_be_in_viewport(ratio=0.9)
            text = shown.inner_text()
            assert (0 if text == "-" else float(text)) == pytest.approx(value, **tolerance), name


def test_each_network_is_beside_its_kernel_through_reload_and_back(page, store):
    assert_side_by_side(page, ROWS, store.results)
    cut_off = "links => links.filter(link => link.scrollWidth > link.clientWidth + 1).length"
    assert page.get_by_role("link", name=f"on {MINE}").evaluate_all(cut_off) == 0
    expect(cell(page, 0, "tags.`warning`")).to_contain_text("not converged")
    expect(cell(page, 6, "tags.`metric`")).to_have_text("RMSE")
    expect(cell(page, len(ROWS), "tags.`warning`")).to_contain_text("failed: my_set.csv has no")

    page.reload()
    assert_side_by_side(page, ROWS, store.results)
    open_run(page, ROWS[1])
    page.go_back()
    assert_side_by_side(page, ROWS, store.results)


def test_the_charts_are_score_and_seconds_for_each_set_of_folds(page, store):
    page.locator("label:has(input[value=CHART])").click()
    cards = page.get_by_test_id("experiment-view-compare-runs-card")
    expect(cards.nth(1)).to_be_in_viewport(ratio=0.9)
    page.set_viewport_size({"width": 1280, "height": 2400})  # only what is in view is drawn
    expect(cards.get_by_role("heading")).to_have_text(
        [*["accuracy (%)", "seconds"] * 2, "RMSE", "seconds"]
    )
    runs = {run.info.run_name: run.data.metrics for run in store.runs}
    for number, data in enumerate(["motifs (3 folds)", "motifs (4 folds)", MINE]):
        expect(page.get_by_text(data, exact=True)).to_be_visible()
        names = [name for name in ROWS if name.endswith(data)]
        for card, metric in enumerate(["score", "seconds"], start=2 * number):
            bars = cards.nth(card).locator(".bartext")
            expect(bars).to_have_count(len(names))
            drawn = list(map(float, reversed(bars.all_text_contents())))
            assert drawn == pytest.approx([runs[name][metric] for name in names], abs=0.0051)
            for name in names:
                expect(cards.nth(card)).to_contain_text(name)


def test_a_run_shows_its_data_its_own_settings_and_its_chosen_epoch(page):
    open_run(page, f"gntk gin on {MINE}")
    expect(page.get_by_role("link", name="Model registry")).to_be_visible()  # not GenAI's menu
    expect(page.get_by_text(re.compile(rf"^{re.escape(MINE)} \(\w{{8}}\)"))).to_be_visible()
    expect(page.get_by_text("classifier.largest", exact=True)).to_be_attached()
    expect(page.get_by_text("recipe.dropout")).to_have_count(0)

    page.go_back()
    open_run(page, f"gnn gin on {MINE}")
    expect(page.get_by_text("recipe.dropout")).to_be_attached()
    expect(page.get_by_text("not converged: raise recipe.epochs").first).to_be_in_viewport()
    curves = page.locator("img[src*='curves.png']")
    expect(curves).to_have_js_property("naturalHeight", 190)
    page.get_by_role("tab", name="Model metrics").click()
    for title in ("folds_that_chose_this_epoch", "curve.validation_rmse"):
        expect(page.get_by_role("heading", name=title)).to_be_in_viewport()


def test_a_failed_run_gives_its_cause(page):
    open_run(page, "gntk gin on my_set.csv (dataset.target=sise")
    description = page.get_by_test_id("note-editor-preview-content")
    expect(description).to_contain_text("Failed: my_set.csv has no 'sise', which dataset.target")


def follow_to_the_report(page):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Report", exact=True).click()
    with closing(opened.value) as tab:
        report = tab.frame_locator("iframe")
        link = report.locator("nav a").last
        section = report.locator(link.get_attribute("href"))
        expect(section).not_to_be_in_viewport()
        link.click()
        expect(section).to_be_in_viewport()
        return report.locator("body").inner_text()


def test_the_verdicts_head_the_page_and_the_report_is_one_click_away(page, store):
    found = verdicts([result_from(result) for result in store.results])
    assert len(found) == 3
    expect(page.get_by_text("motifs (4 folds):")).to_be_in_viewport()  # the latest
    for name, verdict in found.items():
        expect(page.get_by_text(f"{name}: {verdict}")).to_be_attached()
    report = follow_to_the_report(page)
    assert all(name in report for name in found)


def test_the_relay_answers_only_to_this_machines_names(address):
    def status(path, host):
        with closing(HTTPConnection("127.0.0.1", urlsplit(address).port)) as connection:
            connection.request("GET", path, headers={"Host": host})
            return connection.getresponse().status

    assert [status("/health", host) for host in ("localhost:80", "other.invalid")] == [200, 403]


def test_a_separate_server_shows_the_same(browser, tmp_path, server):
    uri, names = server, ["gnn gin on motifs", "gntk gin on motifs"]
    sweep = Running(tmp_path, "-m", "method=gntk,gnn", f"tracking.uri={uri}", *SMALL).wait()
    printed = Running(tmp_path, "ui", "--uri", uri).wait()
    assert (sweep.status, printed.status, printed.out.startswith(uri)) == (0, 0, True)
    with new_page(browser) as page:
        page.goto(printed.out.strip())
        assert_side_by_side(page, names, sweep.results)
        assert "gntk gin" in follow_to_the_report(page)
        page.get_by_role("button", name="Override saved view").click()  # as `ui` advises
        page.reload()
        assert_side_by_side(page, names, sweep.results)

        with dashboard(tmp_path, "--uri", uri, "--relay", "--port", str(free_port())) as local:
            page.goto(local)
            open_run(page, names[0])
            expect(page.get_by_role("link", name="Model registry")).to_be_visible()
            page.go_back()
            page.reload()
            assert_side_by_side(page, names, sweep.results)
    assert not (tmp_path / "mlflow.db").exists()
