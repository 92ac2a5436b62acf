"""The viewer and the report, used as a person would in Chromium, or with LRSPLICE_BROWSER=firefox in Firefox."""

import os
from xml.etree import ElementTree

import pandas as pd
import pytest
from browser import is_installed, open_browser, open_firefox, wait_for
from PIL import Image
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from lrsplice import api
from lrsplice.plots import focus

FIREFOX = os.environ.get("LRSPLICE_BROWSER") == "firefox"
pytestmark = pytest.mark.skipif(not FIREFOX and not is_installed(), reason="needs chromium and chromedriver")


class Page:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def open(self, address, selector):
        self.browser.get(address)
        wait_for(self.browser, selector)

    def one(self, selector):
        wait_for(self.browser, selector)
        return self.browser.find_element("css selector", selector)

    def all(self, selector, part="textContent"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => e.{part})", selector
        )

    def until(self, condition):
        """The page may be drawn again between finding an element and using it."""
        WebDriverWait(self.browser, 60, 0.05, [StaleElementReferenceException]).until(lambda _: condition())

    def click(self, selector):
        self.until(lambda: self.one(selector).click() or True)

    def download(self, selector, name):
        file = self.downloads / name
        file.unlink(missing_ok=True)
        self.click(selector)
        self.until(lambda: file.exists() and file.stat().st_size)  # it may start empty
        return file

    def assert_clean(self):
        assert FIREFOX or self.browser.get_log("browser") == []
        assert self.all("body script, body b, main img:not([src^='data:'])") == []
        loaded = self.browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
        assert all(address.startswith(("http://127.0.0.1:", "data:")) for address in loaded)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with open_firefox(downloads, 1024) if FIREFOX else open_browser(1024, 768, downloads) as browser:
        yield Page(browser, downloads)


@pytest.fixture(scope="module")
def viewer(run_folder):
    with api.view(run_folder, port=0, token=True) as running:
        yield running


def test_search_filter_export_and_open_a_gene(page, viewer, run_folder):
    table = pd.read_table(run_folder / "results/dsr.tsv")
    page.open(viewer.url, "#rows td a")
    assert "token" not in page.browser.current_url and "<img/src=x>" in page.all("#rows td a")
    page.browser.find_element("link text", "dsr").click()
    page.until(lambda: page.all("#found") == [f"{len(table)} events"])
    page.one("[name=effect]").send_keys("0.3")
    page.one("[name=q]").send_keys("0.05")
    wanted = table[(table.delta_psi.abs() >= 0.3) & (table.q_value <= 0.05)]
    assert "q=0.05" in page.all("#export", "href")[0]  # at once, before the rows have come
    assert list(pd.read_table(page.download("#export", "lrsplice.tsv")).event_id) == list(wanted.event_id)
    page.until(lambda: page.all("#rows td a") == list(wanted.gene_name))
    for tab in ("/genes", "dsr"):  # genes have no q, and the filter outlasts their tab
        page.open(page.all(f"[data-table='{tab}']", "href")[0], "#rows td a")
    assert page.all("[name=q]", "value") == ["0.05"] and page.all("#rows td a") == list(wanted.gene_name)

    page.one("[name=search]").send_keys("nothing")
    page.until(lambda: page.all("#rows td") == ["Nothing matches."])
    page.one("[name=search]").send_keys(Keys.BACKSPACE * 7 + "alpha")
    page.until(lambda: set(page.all("#rows td a")) == {"ALPHA"} and page.all("body.busy") == [])
    page.assert_clean()
    page.click("#rows td a")
    wait_for(page.browser, "#violins")
    assert page.all("h1") == ["ALPHA"] and page.all("#events .chosen", "dataset.id") == [wanted.event_id.iloc[0]]
    assert f"{wanted.delta_psi.iloc[0]:+.2f}".replace("-", "−") in page.one(".verdict").text
    page.assert_clean()


def test_events_light_up_isoforms_and_the_reverse(page, viewer, run_folder):
    ways = pd.read_table(run_folder / "study/psi.tsv").query("kind == 'classic'")
    page.open(viewer.url.replace("?", "gene?id=ALPHA&kind=classic&"), "#events tbody tr")
    assert page.all(".isoform.lit") == []
    event = page.all("#events tbody tr", "dataset.id")[0]
    page.click("#events tbody tr")
    carriers = ways.isoforms[ways.event_id == event].str.split(",").explode()
    assert sorted(page.all(".isoform.lit", "dataset.id")) == sorted(carriers) and page.all(".edge.lit")
    page.until(lambda: len(page.all("#heatmap g")) == 2)
    ActionChains(page.browser).move_to_element(page.one(".point")).perform()
    assert page.one("#tip").text.split(":")[0] in ("<script>", "=1+1", "a3")  # neighbours may overlap
    assert page.all(".point", "dataset.tip")[0].startswith("<script>: 0.")

    order = page.all("#events tbody tr", "dataset.id")
    names = pd.read_table(run_folder / "discovery/isoforms.tsv", index_col=0)["name"]
    for isoform in page.all(".isoform", "dataset.id"):
        page.click(f".isoform[data-id='{isoform}'] text")
        passed = ways.event_id[ways.isoforms.str.contains(isoform)]
        assert sorted(page.all("#events .lit", "dataset.id")) == sorted(passed)
        page.until(lambda name=names[isoform]: page.all("#detail h3") == [name])
        assert page.all("#events tbody tr", "dataset.id") == order
    page.assert_clean()


def test_controls_and_a_link_that_restores_them(page, viewer):
    page.open(viewer.url.replace("?", "gene?id=ALPHA&result=dsr&"), "#violins")
    assert (
        "long and short reads" in page.one("#support-key").text and "not in annotation" in page.all("#support-key")[0]
    )
    edges = len(page.all(".edge"))
    page.one("#least-reads").send_keys("9999")
    assert page.all(".edge:not(.lit)") == [] and 0 < len(page.all(".edge")) < edges
    Select(page.one("#by")).select_by_visible_text("batch")
    page.until(lambda: page.all("#chips button") == list("xyz"))
    page.one("#add-sample").send_keys("<script>" + Keys.ENTER)
    page.until(lambda: page.all("#chips button")[-1] == "<script> ×")
    page.click("#chips button")
    page.click("#shrink")
    page.click("#zoom-event")
    ActionChains(page.browser).drag_and_drop_by_offset(page.one(".track"), 150, 0).perform()
    page.click("#share")
    link, drawn = page.all("#link", "value")[0], page.all("#figure svg", "innerHTML")
    page.assert_clean()

    page.browser.delete_all_cookies()
    page.open(link, "#violins")
    assert page.all("#figure svg", "innerHTML") == drawn
    assert page.all(".track > .strong") == ["Support", "y", "z", "<script>"]
    page.assert_clean()


def test_an_isoform_shows_its_own_evidence_and_keeps_the_focus(page, viewer, run_folder):
    isoforms = pd.read_table(run_folder / "discovery/isoforms.tsv")
    row = isoforms[isoforms.gene_name == "ALPHA"].query("category != 'full-splice_match'").iloc[0]
    page.open(viewer.url.replace("?", "gene?id=ALPHA&platform=long&"), ".isoform")
    page.browser.execute_script("arguments[0].focus()", page.one(f".isoform[data-id='{row.transcript_id}']"))
    ActionChains(page.browser).send_keys(Keys.ENTER).perform()
    assert f"{row.reads:.0f} long reads, of which {row.unique_reads} fit" in page.one("#evidence").text
    assert page.all(".isoform:focus", "dataset.id") == [row.transcript_id]
    assert len(page.all("#exons tbody tr")) == row.exons and page.all(".band")
    assert page.all("#comparison li")[0].startswith(f"{row['name']} skips the exon ")
    own = [float(text.split("~")[1]) for text in page.all(".own-reads")]
    assert page.all(".track g .strong") == [f"~{reads:.0f}" for reads in own]  # no other isoform's reads are in bold
    page.click("#comparison .link")
    assert "region=" in page.browser.current_url
    graph, events = (page.one(selector).rect for selector in ("#figure", "#events"))
    assert events["x"] > graph["x"] + graph["width"] and events["y"] < graph["y"]  # side by side at 1024 px
    page.assert_clean()


def test_each_alternative_has_its_own_change(page, viewer, run_folder):
    page.open(viewer.url.replace("?", "gene?id=ALPHA&result=dsr&"), "#violins")
    assert page.one("#switch").text == pd.read_table(run_folder / "results/dsr.switches.tsv").sentence[0]
    rows = pd.read_table(run_folder / "results/dsr.alternatives.tsv")
    for row in rows[rows.event_id == page.all("#events .chosen", "dataset.id")[0]].itertuples():
        page.click(f"[data-key='alternative {row.alternative}']")
        page.until(lambda row=row: row.alternative[2:] in page.all("#alternatives .chosen")[0])
        wanted = f"ΔPSI {row.delta_psi:+.2f} (95% CI {row.delta_psi_low:+.2f} to {row.delta_psi_high:+.2f})"
        page.until(lambda wanted=wanted: wanted.replace("-", "−") in page.one(".verdict").text)


def test_why_an_isoform_is_grey(page, viewer):
    """All but the last have the cassette exon 200-300, and only the first takes the path that includes it."""
    exons = [
        [(0, 100), (200, 300), (400, 500)],
        [(0, 120), (200, 300), (400, 500)],
        [(250, 300), (400, 500)],
        [(600, 700)],
    ]
    junctions = {(100, 200): [0], (300, 400): [0, 1, 2], (100, 400): [], (120, 200): [1]}
    edges = [{"start": a, "end": b, "kind": "junction", "holders": own} for (a, b), own in junctions.items()]
    gene = {"isoforms": [{"exons": own} for own in exons], "edges": edges}
    event = {"start": 100, "end": 400, "alternatives": [{"edges": [2]}, {"edges": [0, 1]}]}
    page.open(viewer.url, "#rows td a")
    script = """const [gene, event, done] = arguments;
    import(location.origin + "/static/choice.js")
      .then((own) => done([1, 2, 3].map((i) => own.whyOutside(gene, event, i))))"""
    assert page.browser.execute_async_script(script, gene, event) == [
        "splices 121–200 instead of 101–200",
        "starts or ends inside the event",
        "does not reach the event",
    ]


def test_an_untested_event_says_so_and_leads_to_a_test_of_its_junctions(page, viewer):
    page.open(viewer.url.replace("?", "gene?id=ALPHA&kind=classic&"), "#events tbody tr")
    page.click("#events [data-id^=SE_]")
    assert page.one(".verdict").text.startswith("Not tested") and not page.one("#heatmap").is_displayed()
    chosen = page.one("#events .chosen").value_of_css_property("background-color")
    ActionChains(page.browser).move_to_element(other := page.one("#alternatives tbody tr:not(.chosen)")).perform()
    assert other.value_of_css_property("background-color") != chosen
    page.click(".related button")
    page.until(lambda: "ΔPSI" in page.all(".verdict")[0])


def test_each_sample_is_drawn_and_the_view_is_saved(page, viewer):
    page.open(viewer.url.replace("?", "gene?id=ALPHA&by=sample&"), ".isoform")
    assert page.all(".track > .muted") == ["wt"] * 3 + ["<b>ko"] * 3
    file = page.download("#save-figure [data-format=svg]", "ALPHA.svg")
    drawing = ElementTree.parse(file).getroot()
    assert {"<script>", "<b>ko"} < set(drawing.itertext()) and "var(" not in file.read_text()
    with Image.open(page.download("#save-figure [data-format=png]", "ALPHA.png")) as picture:
        assert picture.width == 3 * int(drawing.get("width")) and picture.convert("L").getextrema()[0] < 50
    page.assert_clean()


def test_a_switch_in_a_long_gene_opens_where_it_lies(page, viewer, monkeypatch):
    monkeypatch.setattr(focus, "TINY", 0.5)  # so that this short gene is worth a zoom
    page.open(viewer.url.replace("?", "gene?id=ALPHA&"), "#comparison")
    (band,) = page.all("#isoforms > svg > svg > .band", "getBBox().width")
    page.click("#zoom-out")
    page.open(page.browser.current_url, "#comparison")
    assert page.all("#isoforms > svg > svg > .band", "getBBox().width")[0] < band


def test_a_bare_discovery_folder(page, run_folder):
    with api.view(run_folder / "discovery", port=0) as bare:
        page.open(f"{bare.url}?search=ALPHA", "#rows td a")
        page.click("#rows td a")
        page.click("#events tbody tr")
        page.until(lambda: len(page.all(".point")) == 6)
        page.assert_clean()


def test_the_report_from_disk_and_from_the_viewer(page, viewer, run_folder):
    for address in ((run_folder / "report.html").as_uri(), viewer.url.replace("?", "report?")):
        page.open(address, "#methods")
        assert "<script>alert(1)</script>" in page.one("#warnings").text and "<script>" in page.all("td")
        assert len(widths := page.all("img", "naturalWidth")) == 4 and min(widths) > 500
        page.assert_clean()
