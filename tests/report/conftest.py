import json
import os
import re
import shutil
import warnings
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from dlda_jax import HBBMM, LatentClasses, TextClusterer, select_n_clusters, write_report
from dlda_jax._plot.colors import cluster_color

SUBJECTS = {
    "fruit": "kiwi plum fig pear mango café lemon grape",
    "transport": "bus tram ferry taxi train metro cycle coach",
    "weather": "rain snow wind storm cloud frost hail fog",
}
UNRELATED = "violin cello flute oboe piano drum"


class Texts:
    """48 texts on three subjects and an empty one; 12 related long texts and 3 unrelated."""

    def __init__(self):
        rng = np.random.default_rng(0)

        def draw(words, length):
            return " ".join(rng.choice(words.split(), length))

        self.labels = [*["fruit"] * 20, *["transport"] * 16, *["weather"] * 12, None]
        self.short = [draw(SUBJECTS[label], 4) if label else "" for label in self.labels]
        self.long = [draw(words, 30) for words in [*SUBJECTS.values()] * 4 + [UNRELATED] * 3]

    @cache  # noqa: B019
    def model(self, method="gamma-dlda", n_clusters=3):
        model = TextClusterer(n_clusters, method=method, n_topics=6, n_iter=40, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no known word")
            return model.fit(self.short, auxiliary=self.long)


@pytest.fixture(scope="session")
def texts():
    return Texts()


@pytest.fixture(scope="session")
def table():
    """Three patterns of 30, 20 and 10 noisy rows, with missing cells and awkward column names."""
    rng = np.random.default_rng(0)
    pattern = np.repeat(np.repeat(np.eye(3), 4, axis=1), [30, 20, 10], axis=0)
    cells = np.abs(pattern - (rng.random(pattern.shape) < 0.03))
    cells[rng.random(cells.shape) < 0.03] = np.nan
    names = [f"f{column}" for column in range(12)]
    names[0], names[4], names[8] = '"><img src=x onerror=alert(1)>', r"$\nothing$", "</script>"
    return pd.DataFrame(cells, columns=names)


@pytest.fixture(scope="session")
def selection(table):
    return select_n_clusters(HBBMM(random_state=0), table, [2, 3, 4], criterion="icl")


@pytest.fixture(scope="session")
def survey():
    """Two classes that differ in five answers and a number, with gaps and a last row without any.

    The second class is older, and more content.
    """
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1], [50, 30])
    codes = np.where(rng.random((80, 5)) < 0.7, 2 * classes[:, None], rng.integers(3, size=(80, 5)))
    answers = pd.DataFrame(np.array(["never", "seldom", "often"])[codes], columns=list("abcde"))
    answers["income"] = (30 + 20 * classes + 4 * rng.normal(size=80)).round(1)
    answers = answers.mask((rng.random(answers.shape) < 0.1) | (np.arange(80) == 79)[:, None])
    covariates = {"age": classes + rng.normal(size=80)}
    model = LatentClasses(2, random_state=0).fit(answers, covariates=covariates)
    model.bootstrap(answers, covariates=covariates, n_replicates=40, random_state=0)
    y = {"content": 3 * classes + rng.normal(size=80), "vote": np.array(["no", "yes"])[classes]}
    outcomes = model.outcomes(answers, y, covariates=covariates, n_replicates=40, random_state=0)
    return SimpleNamespace(model=model, answers=answers, covariates=covariates, outcomes=outcomes)


@pytest.fixture
def report(tmp_path):
    """Writes a report, and gives its HTML and the JSON inside it."""

    def write(model, *data, **options):
        path = tmp_path / "report.html"
        write_report(model, path, *data, **options)
        html = path.read_text(encoding="utf-8")
        return html, json.loads(re.search(r'application/json">(.*?)</script>', html, re.S)[1])

    return write


CHROMIUM_FLAGS = [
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


def find_program(*names):
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    stop = pytest.fail if os.environ.get("DLDA_NO_SKIPS") else pytest.skip
    stop(f"{names[0]} is not on PATH")


def start_chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium", "chromium-browser", "google-chrome")
    for flag in (*CHROMIUM_FLAGS, f"--user-data-dir={profile}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium will not start as root with it.
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.enable_bidi = True  # Its window cannot be as narrow as a phone, but a viewport can.
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


class Page:
    """A report, open in a browser."""

    def __init__(self, browser, path, width):
        self.browser = browser
        size = {"width": width, "height": 800}
        if browser.name == "firefox":
            browser.browsing_context.set_viewport(browser.current_window_handle, viewport=size)
        else:
            screen = size | {"deviceScaleFactor": 1, "mobile": False}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get("about:blank")
        browser.get(path.as_uri())
        self.run(
            "window.errors = []; addEventListener('error', (event) => errors.push(event.message))"
        )
        self.wait(lambda: self.pixels(0))

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [text.strip() for text in self.run(script, selector)]

    def click(self, selector, text=None):
        self.centered(selector, text).click()

    def centered(self, selector, text=None):
        return self.run(
            """const [selector, text] = arguments;
            const found = [...document.querySelectorAll(selector)]
              .find((own) => text === null || own.textContent.trim() === text);
            found.scrollIntoView({ block: "center" });
            return found""",
            selector,
            text,
        )

    def choose(self, selector, text):
        Select(self.one(selector)).select_by_visible_text(text)

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)

    def search(self, query):
        """At one stroke, as if pasted: a driver types slowly, and cannot type every character."""
        found = self.run(
            """const box = document.getElementById("query");
            box.value = arguments[0];
            box.dispatchEvent(new Event("input"));
            return document.getElementById("found").textContent""",
            query,
        )
        return int(found.split()[0].replace(",", ""))

    def boxes(self, selector):
        """The left, top, right and bottom of each in the window, once the page has settled."""
        return self.browser.execute_async_script(
            """const [selector, done] = arguments;
            const measure = () => [...document.querySelectorAll(selector)]
              .map((own) => own.getBoundingClientRect())
              .map(({ left, top, right, bottom }) => [left, top, right, bottom]);
            requestAnimationFrame(() => requestAnimationFrame(() => done(measure())));""",
            selector,
        )

    def point_at(self, row):
        right, down = self.run(
            """const { clientWidth, clientHeight } = document.getElementById("map");
            const { rows, grid } = JSON.parse(document.getElementById("data").textContent);
            document.getElementById("map-panel").scrollIntoView();
            return [(rows.x[arguments[0]] / grid - 0.5) * (clientWidth - 44),
                    (0.5 - rows.y[arguments[0]] / grid) * (clientHeight - 44)];""",
            row,
        )
        return self.mouse().move_to_element_with_offset(self.one("#map"), right, down)

    def mouse(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def n_found(self):
        return int(self.texts("#found")[0].split()[0].replace(",", ""))

    def pixels(self, cluster):
        return self.run(COUNT_PIXELS, list(bytes.fromhex(cluster_color(cluster)[1:])))

    def picture(self):
        """The map as it stands after the next frame."""
        script = (
            "requestAnimationFrame(() => arguments[0](document.getElementById('map').toDataURL()))"
        )
        return self.browser.execute_async_script(script)

    def wait(self, condition):
        return WebDriverWait(self.browser, 60, poll_frequency=0.05).until(lambda _: condition())


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    is_firefox = request.param == "firefox"
    with start_firefox() if is_firefox else start_chromium(tmp_path_factory.mktemp("user")) as own:
        own.set_script_timeout(120)
        yield own


@pytest.fixture
def visit(browser):
    """Opens a report. Afterwards the page must have raised no error and fetched nothing."""
    yield lambda path, width=1280: Page(browser, path, width)
    assert not browser.execute_script("return window.errors")
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    if browser.name != "firefox":
        assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
