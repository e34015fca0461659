"""The report in real, headless browsers. Its numbers are checked against clusters.csv."""

import copy
import re
import warnings
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import Keys

from dlda_jax import TextClusterer, write_report
from dlda_jax._cli import main

pytestmark = pytest.mark.slow
# For what is arithmetic, and not layout, events or history.
in_one_browser = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def run_command(folder, frame, command, *flags):
    frame.to_csv(folder / "input.csv", index=False)
    given = [str(folder / "input.csv"), "-k", "3", "--label-column", "label", "--seed", "0"]
    assert main([command, *given, *flags, "--out", str(folder / "out")]) == 0
    rows = frame.join(
        pd.read_csv(folder / "out" / "clusters.csv")[["row", "cluster", "confidence"]]
    )
    return SimpleNamespace(path=folder / "out" / "report.html", rows=rows)


@pytest.fixture(scope="session")
def tickets(texts, tmp_path_factory):
    """Some texts hold a plural or another subject's word, and one label is a word of the texts."""
    frame = pd.DataFrame({"text": texts.short, "label": texts.labels})
    frame.loc[[0, 1, 21], "text"] += " rain"
    frame.loc[[2, 3], "text"] = ["Kiwis, pears", "figs and kiwis"]
    frame.loc[[4, 5], "text"] += [" ❤️", " ❤"]
    frame.loc[[22, 23], "text"] += [" rainbow, not late", " late"]
    frame["label"] = frame["label"].replace("fruit", "kiwi").mask(frame.index % 7 == 0)
    folder = tmp_path_factory.mktemp("tickets")
    return run_command(folder, frame, "cluster", "--method", "direct", "--text-column", "text")


@pytest.fixture(scope="session")
def votes(table, tmp_path_factory):
    """One name holds another, and a third of one cluster skipped a question."""
    names = ["crime", "crime [bill], part 2", "mx_missile", *(f"vote {c}" for c in "abcdefghi")]
    frame = table.set_axis(names, axis=1).astype("Int64")
    frame.loc[:9, "crime"] = None
    frame["label"] = ["a", "b", None] * 20
    return run_command(tmp_path_factory.mktemp("votes"), frame, "binary")


@pytest.fixture
def show(visit, tmp_path):
    def write_and_visit(model, *data, width=1280, **options):
        write_report(model, tmp_path / "report.html", *data, **options)
        return visit(tmp_path / "report.html", width)

    return write_and_visit


def holding(rows, pattern):
    return rows[rows["text"].str.contains(pattern, case=False)]


def heat_cells(page):
    """Each cell's feature, cluster, percentage and count of missing answers."""
    cells = page.run(
        """return [...document.querySelectorAll("#features tbody td")].map((cell) => [
          cell.parentNode.cells[0].textContent, cell.cellIndex - 1,
          parseInt(cell.firstChild?.data) || 0,
          parseInt(cell.lastElementChild?.textContent) || 0])"""
    )
    assert len(cells) >= 30
    return cells


def test_a_search_of_texts_finds_what_a_person_means(visit, tickets):
    page, rows = visit(tickets.path), tickets.rows
    page.one("#query").send_keys("CAFE")
    assert page.n_found() == len(holding(rows, "café"))
    assert set(page.texts("#hits mark")) == {"café"}
    meanings = {
        "kiwi": ("kiwi", "Kiwi", "[Kiwi]", "kiwi?", "KIW"),
        r"\brain\b": ("rain", '"rain"', "“rain”", "„rain“", "‘rain’", "'rain'", "«rain»"),
        r"\brai": ("rai",),
        "rain": ("*rain",),
        "^(?=.*tram)(?=.*bus)": ("tram bus", "tram, bus", "(tram;bus)?", "[tram] [bus]"),
        "^(?=.*tram)(?!.*bus)": ("tram -bus", 'tram -"bus"', "-bus, tram"),
        "not late": ("not late", "'not late'"),
        "❤": ("❤️", "❤"),
    }
    for pattern, queries in meanings.items():
        expected = len(holding(rows, pattern))
        assert expected
        assert {own: page.search(own) for own in queries} == dict.fromkeys(queries, expected)
    for query in ("17", "#17", "Row 17"):
        assert (page.search(query), page.texts("#hits .content")) == (1, [rows["text"][16]])
    assert (page.search('"late"'), page.search("late")) == (2, 1)
    assert "In 1 more the model reads it otherwise" in page.texts("#found")[0]
    assert page.search("(.*[\\") == 0
    page.choose("#label", "kiwi")
    assert page.search("fig") == len(holding(rows[rows["label"] == "kiwi"], "fig"))


def test_a_search_is_counted_by_cluster_and_says_what_lies_elsewhere(visit, tickets):
    page, found = visit(tickets.path), holding(tickets.rows, r"\brain\b")
    counts, before = found["cluster"].value_counts(), page.pixels(0)
    page.click("#zoom-in")
    page.click("#cluster-0 > .more")
    page.search('"rain"')
    elsewhere = f"{len(found) - 2} lie in other clusters."
    assert page.texts("#found") == [f"2 of 20 texts in cluster 0. {elsewhere}"]
    assert page.texts("#counts button")[1:] == [f"{own} {n}" for own, n in counts.items()]
    assert page.texts(".sizes mark")[:3] == [f"{n} found" for n in counts.sort_index()]
    page.click("#locate")
    page.wait(lambda: page.texts("#map-labels *") == ["0: 2 found"])
    assert 0 < page.pixels(0) < before / 2
    assert page.pixels(2) == 0
    assert "zoomed" not in page.one("#map").get_attribute("class")
    page.click("#counts button", f"2 {counts[2]}")
    assert page.texts("#hits .content") == found[found["cluster"] == 2]["text"].tolist()
    page.click("#unmark")
    assert page.texts("#found") == ["49 texts"]


@in_one_browser
def test_words_percentages_and_confidence_agree_with_the_results_file(visit, tickets):
    page, rows = visit(tickets.path), tickets.rows
    for word, cluster, percent, _ in heat_cells(page):
        members = rows[rows["cluster"] == cluster]
        share = len(holding(members, rf"(?<!\w)(?<!not ){word}s?(?!\w)")) / len(members)
        assert percent == int(100 * share + 0.5)
    page.click("#cluster-0 .terms button", "kiwi")
    assert page.n_found() == len(holding(rows, "kiwi"))
    page.click("#features tbody button", "rain")
    assert page.n_found() == len(holding(rows, r"\brain\b"))
    assert set(page.texts("#features tbody th")) == set(page.texts(".terms button"))
    means = [int(re.search(r"(\d+)% mean", text)[1]) for text in page.texts(".card")[:3]]
    np.testing.assert_allclose(
        means, 100 * rows.groupby("cluster")["confidence"].mean()[1:], atol=1
    )


@in_one_browser
def test_percentages_are_of_those_who_answered_and_agree_with_a_search(visit, votes):
    page, rows = visit(votes.path), votes.rows
    assert "of those who answered" in page.texts("#features .help")[0]
    for feature, cluster, percent, n_missing in heat_cells(page):
        answers = rows[rows["cluster"] == cluster][feature]
        assert (percent, n_missing) == (int(100 * answers.mean() + 0.5), answers.isna().sum())

    answers = rows[rows["cluster"] == 0]["crime"]
    page.click('#features [data-query="crime"] td')
    assert page.texts("#found")[0].startswith(
        f"{answers.sum():.0f} of 30 rows in cluster 0. That is {answers.mean():.0%} of the "
        f"{answers.count()} that answered; the answer is missing in {answers.isna().sum()}."
    )
    page.choose("#cluster", "All clusters")
    yes, no = (rows.eq(value).fillna(False).astype(bool) for value in (1, 0))
    bill = "crime [bill], part 2"
    for expected, *queries in [
        (no["crime"], "Not crime", "[not crime]", "-crime", 'not "crime"', "not [Crime]"),
        (no["crime"] & no["mx_missile"], "not crime, not mx_missile", "NOT crime not missile"),
        (yes["mx_missile"], "MX missile", "mx_mis", "missile"),
        (rows["crime"].isna(), "crime missing", "[Crime is missing]"),
        (yes[bill] & yes["crime"], f"{bill}, crime", f"[crime] [{bill}]", "crime, part bill"),
    ]:
        assert expected.any()
        assert {own: page.search(own) for own in queries} == dict.fromkeys(queries, expected.sum())

    lacked = next(term for term in page.texts("#cluster-1 .terms button") if term[:4] == "not ")
    page.click("#cluster-1 .terms button", lacked)
    assert page.n_found() == (rows[lacked[4:]] == 0).sum()
    page.click('#counts [data-cluster="1"]')
    expected = rows[(rows["cluster"] == 1) & (rows[lacked[4:]] == 0)]["row"]
    assert page.n_found() == len(expected)
    assert page.texts("#hits td:first-child") == expected[:15].astype(str).tolist()


@in_one_browser
def test_numbers_can_be_compared_and_estimates_fit_a_phone(show, survey):
    given = {"covariates": survey.covariates, "outcomes": survey.outcomes}
    page, income = show(survey.model, survey.answers, width=390, **given), survey.answers["income"]
    assert page.run("return document.documentElement.scrollWidth") <= 390
    first = income.dropna().iloc[0]
    for query, expected in {
        "high income": income > income.mean(),
        "Income > 40": income > 40,
        "not income>40": income <= 40,
        f"income<={first}, income ≥ {first}": income == first,
    }.items():
        assert page.search(query) == expected.sum() > 0
    assert page.texts("#hits .content")[0].count(f"income={first:g}") == 1


def test_back_returns_to_where_a_link_was_and_to_the_search_as_it_was(visit, tickets):
    page, rows = visit(tickets.path), tickets.rows
    page.click("nav a", "Clusters")
    # The last lies below the results, which change their height.
    for selector in ("#cluster-1 .terms button", "#cluster-2 > .more", "#features tbody button"):
        link = page.centered(selector)
        top = page.boxes(selector)[0][1]
        link.click()
        assert page.n_found() < 49
        page.browser.back()
        assert page.boxes(selector)[0][1] == pytest.approx(top, abs=2)
        assert (page.n_found(), page.browser.switch_to.active_element) == (49, link)
    page.browser.forward()
    page.wait(lambda: page.n_found() < 49)

    page.click("#cluster-0 > .more")
    page.choose("#order", "Least confident first")
    page.click("#next")
    shown = [int(cell.strip("<>%")) for cell in page.texts("#hits .number")]
    expected = np.sort(rows[rows["cluster"] == 0]["confidence"])[15:]
    np.testing.assert_allclose(shown, 100 * expected, atol=1)
    before = page.texts("#hits tr")
    page.browser.get("about:blank")
    for come_back in (page.browser.back, page.browser.refresh):
        come_back()
        values = [page.one(name).get_property("value") for name in ("#cluster", "#order")]
        assert (values, page.texts("#hits tr")) == (["0", "unsure"], before)


def test_the_keyboard_reads_and_moves_the_map_and_the_focus_follows(visit, tickets):
    page, rows = visit(tickets.path), tickets.rows
    page.run("document.querySelector('nav a:last-child').focus()")
    page.press(Keys.TAB)
    assert page.browser.switch_to.active_element == page.one("#map")
    read = []
    for key in (*[Keys.PAGE_DOWN] * 3, Keys.LEFT, Keys.UP, Keys.RIGHT, Keys.DOWN):
        page.press(key)
        heading, text = page.one("#tooltip").text.splitlines()
        read.append((int(heading.split()[0]), text))
    assert [cluster for cluster, _ in read[:3]] == [0, 1, 2]
    assert len(set(read)) > 4
    assert set(read) <= set(zip(rows["cluster"], rows["text"], strict=True))
    page.press("+", "+", Keys.SHIFT, Keys.LEFT, Keys.LEFT)
    zoomed = page.picture()
    page.press(Keys.SHIFT, Keys.RIGHT)
    assert page.picture() != zoomed

    page.one("#sizes .c1").send_keys(Keys.ENTER)
    assert page.browser.switch_to.active_element == page.one("#cluster-1")
    page.press(Keys.TAB)
    page.press(Keys.ENTER)
    assert page.browser.switch_to.active_element == page.one("#found")
    page.one("#cluster-1 > .more").send_keys(Keys.ENTER)
    assert page.browser.switch_to.active_element == page.one("#found")
    assert "in cluster 1" in page.one("#found").text


def test_on_a_phone_the_menu_and_the_heads_stay_and_nothing_is_cut_without_a_cue(visit, votes):
    page = visit(votes.path, width=390)
    page.click("#next")
    [(_, menu_top, _, below_menu)] = page.boxes("nav")
    assert menu_top == 0
    assert -1 <= page.boxes("#hits")[0][1] - below_menu < 40
    page.one("#menu").click()
    page.one("nav [href='#features']").click()
    assert not page.one("nav a").is_displayed()
    # One table fits the window, and the other scrolls sideways.
    for table, overflows in {"#features": False, "#profiles": True}.items():
        page.run(f"document.querySelector('{table} tbody tr:nth-child(6)').scrollIntoView()")
        assert page.boxes(f"{table} thead")[0][1] == pytest.approx(below_menu, abs=2)
        assert (page.boxes(f"{table} table")[0][2] > 390) == overflows
    assert all(page.one(f"#hits td:nth-child({place})").is_displayed() for place in range(1, 6))
    cut = page.run(
        """return [...document.querySelectorAll("html, body *:not(svg, svg *, select, bdi)")]
          .filter((box) => box.clientWidth && box.scrollWidth > box.clientWidth + 1)
          .map((box) => [box.className, box.previousElementSibling?.innerText, box.tabIndex])"""
    )
    assert cut
    assert all(box == ["scroll", "Scroll sideways for more →", 0] for box in cut)


def test_groups_and_outliers_lead_to_their_texts(show, texts):
    model, new = texts.model("direct"), [*texts.short, "kiwi zebra quartz opal onyx jade"]
    groups = np.array(["north", "south"] * 25)
    page = show(model, new, groups=groups, predict=True, width=390)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    page.click("#breakdown .bars li:last-child .c1")
    assert page.texts("#found")[0].startswith("8 texts in cluster 1 in “south”")
    page.click("#outliers .sizes button")
    assert page.texts("#found")[0].startswith("1 text in cluster 0 that fit no cluster")
    page.click("#outliers .typical p")
    assert page.texts("#hits td:first-child") == ["50"]
    page.click("#outliers .panel > .more")
    scores = model.score_samples(new)
    unusual = np.argsort(scores, kind="stable")[: (scores < model.outlier_threshold_).sum()]
    assert page.texts("#hits td:first-child") == [str(row + 1) for row in unusual] != []


@in_one_browser
def test_themes_corrections_and_further_subjects_lead_to_their_texts(show, texts):
    data = [*texts.short, "Kiwi plum fig pear mango lemon grape. Rain snow wind storm hail."]
    model = TextClusterer(3, method="direct", n_themes=2, random_state=0)
    with pytest.warns(UserWarning, match="no known word"):
        model.fit(data)
    with warnings.catch_warnings(action="ignore"):
        model.correct(data, {0: 1})
    page = show(model, data, passages=model.assess(data).passages, width=390)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    for theme, name in enumerate(model.theme_names_):
        clusters = np.flatnonzero(model.themes_ == theme)
        heading = f".theme:has([data-theme='{theme}'])"
        assert page.texts(f"{heading} bdi") == [name]
        assert page.texts(f"{heading} + .cards h3 .chip") == list(map(str, clusters))
        page.click(f"{heading} .more")
        assert page.n_found() == np.isin(model.labels_, clusters).sum()
    page.click("#changes [data-fit='corrected']")
    assert page.texts("#hits td:first-child") == ["1"]
    assert f"Corrected from “{model.cluster_names_[0]}”" in page.texts("#hits small")
    page.click("#subjects .more")
    assert page.texts("#hits td:first-child") == ["50"]
    assert re.fullmatch(r"Also about 2 .*: “.*(Rain|snow|hail).*”", page.texts("#hits small")[-1])


def test_the_map_highlights_and_zooms_and_long_texts_can_be_read_to_their_end(show, texts):
    long = [f"{text} {'and so on ' * 60}to the end" for text in texts.short]
    page = show(texts.model(), long, width=390)
    canvas = page.one("#map")
    before = [page.pixels(cluster) for cluster in range(3)]
    assert min(before) > 100

    page.point_at(25).perform()
    name, text = page.one("#tooltip").text.splitlines()
    assert name == f"1 · {texts.model().cluster_names_[1]}"
    assert "to the end" not in text
    page.mouse().click().perform()
    assert page.texts("#tooltip p")[0] in long[20:36]
    assert page.one("#tooltip").is_displayed()

    folded = page.centered("#cluster-1 .fold")
    assert folded.text in long[20:36]
    page.click("#cluster-1 .typical button")
    assert folded.get_property("scrollHeight") == folded.get_property("clientHeight") > 150

    page.mouse().move_to_element(page.centered("#sizes .c1")).perform()
    page.wait(lambda: page.pixels(0) < before[0] / 4)
    assert page.pixels(1) >= before[1] - 20
    page.click("#zoom-in")
    assert "zoomed" in canvas.get_attribute("class")
    zoomed = page.picture()
    page.mouse().drag_and_drop_by_offset(canvas, 150, 80).perform()
    assert page.picture() != zoomed


def test_hostile_text_stays_text_and_a_phone_needs_no_sideways_scrolling(show, selection, table):
    hostile = f"<img src=x onerror=alert(1)></script>=SUM(A1){'w' * 40}"
    column = [hostile] * len(table)
    options = {"labels": column, "row_names": column, "title": hostile, "selection": selection}
    page = show(selection.model, table, width=360, **options)
    assert page.texts("img") == []
    assert page.browser.title == page.texts("h1")[0] == page.texts("#hits td")[0] == hostile
    assert set(table.columns) == set(page.texts("#features tbody th"))
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360

    page.click("#cluster-0 .terms button", table.columns[0])
    assert page.n_found() == (table.iloc[:, 0] == 1).sum()


@in_one_browser
def test_without_data_a_mixture_maps_its_clusters(show, selection):
    page = show(selection.model)
    assert page.pixels(0) > page.pixels(1) > page.pixels(2) > 1000
    assert page.texts("#query") == []


@in_one_browser
def test_100_000_rows_are_all_searchable_and_labels_do_not_overlap(show, texts):
    """The three clusters are mixed, so their labels want the same place."""
    rows = np.arange(100_000) % 48
    model = copy.copy(texts.model("direct"))
    for name in ("labels_", "confidence_", "scores_"):
        setattr(model, name, getattr(model, name)[rows])
    model.embedding_ = model.embedding_[np.zeros_like(rows)]
    page = show(model, [f"{texts.short[row]} ticket{i}" for i, row in enumerate(rows)], width=390)
    assert len(page.texts("*")) < 2000
    assert page.one("#page").text == "Page 1 of 6,667"
    assert page.search("ticket99999") == 1
    assert page.texts("#hits td")[0] == "100,000"
    page.search("ticket1")
    labels = page.boxes("#map-labels *")
    assert len(labels) == 3
    for a, b in combinations(labels, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
