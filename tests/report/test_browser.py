"""The report in a real, headless Chromium."""

import copy
import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from dlda_jax import write_report
from dlda_jax._plot.colors import cluster_color

pytestmark = pytest.mark.slow

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

COUNT_PIXELS = """
const canvas = document.getElementById("map");
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
let found = 0;
for (let at = 0; at < data.length; at += 4) {
  found += data[at + 3] > 80 && arguments[0].every((own, i) => Math.abs(data[at + i] - own) < 8);
}
return found;
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    binary = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    driver = shutil.which("chromedriver")
    if not (binary and driver):
        stop = pytest.fail if os.environ.get("DLDA_NO_SKIPS") else pytest.skip
        stop("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in (*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium will not start as root with it.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.set_script_timeout(600)
        yield chrome


class Page:
    def __init__(self, browser):
        self.browser = browser

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def click(self, selector):
        element = self.one(selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def search(self, query):
        self.one("#query").clear()
        self.one("#query").send_keys(query)
        return int(self.one("#found").text.split()[0].replace(",", ""))

    def pixels(self, cluster):
        rgb = list(bytes.fromhex(cluster_color(cluster)[1:]))
        return self.browser.execute_script(COUNT_PIXELS, rgb)

    def picture(self):
        """The map as it stands after the next frame."""
        script = (
            "requestAnimationFrame(() => arguments[0](document.getElementById('map').toDataURL()))"
        )
        return self.browser.execute_async_script(script)

    def wait(self, condition):
        return WebDriverWait(self.browser, 600, poll_frequency=0.05).until(lambda _: condition())


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Afterwards the page must have logged no error and fetched nothing."""

    def open_report(model, *data, width=1280, **options):
        write_report(model, tmp_path / "report.html", *data, **options)
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get((tmp_path / "report.html").as_uri())
        page = Page(browser)
        page.wait(lambda: page.pixels(0))
        return page

    yield open_report
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_search_filters_sorts_and_pages(show, texts):
    model = texts.model()
    page = show(model, texts.short, labels=texts.labels)
    assert page.texts("#hits td:nth-child(2)") == texts.short[:15]
    page.click("#next")
    assert page.texts("#hits td:nth-child(2)") == texts.short[15:30]

    assert page.search("CAFE") == sum("café" in text for text in texts.short)
    both = sum("bus" in text and "tram" in text for text in texts.short)
    assert page.search("tram bus") == both > 0
    assert set(page.texts("#hits mark")) == {"bus", "tram"}
    assert page.search('"rain"') == sum("rain" in text.split() for text in texts.short)
    assert page.search("rain") == sum("rain" in text for text in texts.short)
    assert page.search("(.*[\\") == 0

    page.click("#cluster-2 .more")
    assert page.one("#found").text == "12 of 49 texts"
    Select(page.one("#order")).select_by_visible_text("Least confident first")
    expected = np.sort(model.confidence_[model.labels_ == 2])
    shown = [int(cell[:-1]) for cell in page.texts("#hits td:last-child")]
    np.testing.assert_allclose(shown, 100 * expected, atol=0.51)


def test_the_map_draws_highlights_zooms_and_names_what_is_pointed_at(show, texts):
    page = show(texts.model(), texts.short)
    browser, canvas = page.browser, page.one("#map")
    before = [page.pixels(cluster) for cluster in range(3)]
    assert min(before) > 100

    right, down = browser.execute_script(
        """const { clientWidth, clientHeight } = document.getElementById("map");
        return [(data.rows.x[25] / data.grid - 0.5) * (clientWidth - 44),
                (0.5 - data.rows.y[25] / data.grid) * (clientHeight - 44)];"""
    )
    webdriver.ActionChains(browser).move_to_element_with_offset(canvas, right, down).perform()
    name, text = page.one("#tooltip").text.splitlines()
    assert name == f"1 · {texts.model().cluster_names_[1]}"
    assert text in texts.short[20:36]

    webdriver.ActionChains(browser).move_to_element(page.one(".sizes .c1")).perform()
    page.wait(lambda: page.pixels(0) < before[0] / 4)
    assert page.pixels(1) >= before[1] - 20
    page.click("#zoom-in")
    assert "zoomed" in canvas.get_attribute("class")
    zoomed = page.picture()
    webdriver.ActionChains(browser).drag_and_drop_by_offset(canvas, 150, 80).perform()
    assert page.picture() != zoomed


def test_hostile_text_stays_text_and_a_phone_needs_no_sideways_scrolling(show, selection, table):
    hostile = f"<img src=x onerror=alert(1)></script>=SUM(A1){'w' * 40}"
    column = [hostile] * len(table)
    options = {"labels": column, "row_names": column, "title": hostile, "selection": selection}
    page = show(selection.model, table, width=360, **options)
    assert page.texts("img") == []
    assert page.browser.title == page.texts("h1")[0] == page.texts("#hits td")[0] == hostile
    assert set(table.columns) == set(page.texts(".heat tbody th"))
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360

    place = page.texts("#cluster-0 .terms button").index(table.columns[0])
    page.click(f"#cluster-0 .terms button:nth-child({place + 1})")
    n_rows = (table.iloc[selection.model.labels_ == 0, 0] == 1).sum()
    assert page.one("#found").text == f"{n_rows} of 60 rows"


def test_without_data_a_mixture_maps_its_clusters(show, selection):
    page = show(selection.model)
    assert page.pixels(0) > page.pixels(1) > page.pixels(2) > 1000
    assert page.texts("#query") == []


def test_100_000_rows_are_all_searchable_in_a_small_page(show, texts):
    rows = np.arange(100_000) % 48
    model = copy.copy(texts.model("direct"))
    for name in ("labels_", "confidence_", "embedding_"):
        setattr(model, name, getattr(model, name)[rows])
    page = show(model, [f"{texts.short[row]} ticket{i}" for i, row in enumerate(rows)])
    assert len(page.texts("*")) < 2000
    assert page.one("#page").text == "Page 1 of 6,667"
    assert page.search("ticket99999") == 1
    assert page.texts("#hits td")[0] == "100,000"
