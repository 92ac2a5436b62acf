"""The viewer and the report, used as a person would in Chromium."""

import pandas as pd
import pytest
from browser import is_installed, open_browser, wait_for
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from lrsplice import api

pytestmark = pytest.mark.skipif(not is_installed(), reason="needs chromium and chromedriver")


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
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def assert_clean(self):
        assert self.browser.get_log("browser") == []
        assert self.all("body script, body b, main img:not([src^='data:'])") == []
        loaded = self.browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
        assert all(address.startswith(("http://127.0.0.1:", "data:")) for address in loaded)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with open_browser(downloads=downloads) as browser:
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
    page.until(lambda: page.all("#rows td a") == list(wanted.gene_name) and "q=0.05" in page.all("#export", "href")[0])
    page.one("#export").click()
    page.until(lambda: any(file.stat().st_size for file in page.downloads.glob("lrsplice.tsv")))  # it may start empty
    assert list(pd.read_table(page.downloads / "lrsplice.tsv").event_id) == list(wanted.event_id)

    page.one("[name=search]").send_keys("nothing")
    page.until(lambda: page.all("#rows td") == ["Nothing matches."])
    page.one("[name=search]").send_keys("\b" * 7 + "alpha")
    page.until(lambda: "search=alpha" in page.all("#export", "href")[0])
    page.assert_clean()
    page.one("#rows td a").click()
    wait_for(page.browser, "#violins")
    assert page.all("h1") == ["ALPHA"] and page.all("#events .chosen", "dataset.id") == [wanted.event_id.iloc[0]]
    assert f"{wanted.delta_psi.iloc[0]:+.2f}".replace("-", "−") in page.one(".verdict").text
    page.assert_clean()


def test_events_light_up_isoforms_and_the_reverse(page, viewer, run_folder):
    ways = pd.read_table(run_folder / "study/psi.tsv").query("kind == 'classic'")
    page.open(viewer.url.replace("?", "gene?id=ALPHA&kind=classic&"), "#events tbody tr")
    assert page.all(".isoform.lit") == []
    event = page.all("#events tbody tr", "dataset.id")[0]
    page.one("#events tbody tr").click()
    carriers = ways.isoforms[ways.event_id == event].str.split(",").explode()
    assert sorted(page.all(".isoform.lit", "dataset.id")) == sorted(carriers) and page.all(".edge.lit")
    page.until(lambda: len(page.all("#heatmap g")) == 2)
    ActionChains(page.browser).move_to_element(page.one(".point")).perform()
    assert page.one("#tip").text.split(":")[0] in ("<script>", "=1+1", "a3")  # neighbours may overlap
    assert page.all(".point", "dataset.tip")[0].startswith("<script>: 0.")

    for isoform in page.all(".isoform", "dataset.id"):
        page.one(f".isoform[data-id='{isoform}'] text").click()
        passed = ways.event_id[ways.isoforms.str.contains(isoform)]
        assert sorted(page.all("#events .lit", "dataset.id")) == sorted(passed)
        page.until(lambda name=isoform: page.all("#detail h3") == [name])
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
    page.one("#add-sample").send_keys("<script>\n")
    page.until(lambda: page.all("#chips button")[-1] == "<script> ×")
    page.one("#chips button").click()
    page.one("#shrink").click()
    page.one("#zoom-event").click()
    ActionChains(page.browser).drag_and_drop_by_offset(page.one(".track"), 150, 0).perform()
    page.one("#share").click()
    link, drawn = page.all("#link", "value")[0], page.all("#figure svg", "innerHTML")
    page.assert_clean()

    page.browser.delete_all_cookies()
    page.open(link, "#violins")
    assert page.all("#figure svg", "innerHTML") == drawn
    assert page.all(".track > .strong") == ["Support", "y", "z", "<script>"]
    page.assert_clean()


def test_a_bare_discovery_folder(page, run_folder):
    with api.view(run_folder / "discovery", port=0) as bare:
        page.open(f"{bare.url}?search=ALPHA", "#rows td a")
        page.one("#rows td a").click()
        page.one("#events tbody tr").click()
        page.until(lambda: len(page.all(".point")) == 6)
        page.assert_clean()


def test_the_report_from_disk_and_from_the_viewer(page, viewer, run_folder):
    for address in ((run_folder / "report.html").as_uri(), viewer.url.replace("?", "report?")):
        page.open(address, "#methods")
        assert "<script>alert(1)</script>" in page.one("#warnings").text and "<script>" in page.all("td")
        assert len(widths := page.all("img", "naturalWidth")) == 4 and min(widths) > 500
        page.assert_clean()
