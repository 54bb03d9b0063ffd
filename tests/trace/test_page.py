"""The page of `fanfold trace --html`, in headless Chromium."""

import shutil
import signal
import textwrap

import pytest
import report_support
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.xdist_group("browser")

LEAST, MOST = -(2**63), 2**63 - 1


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("no chromium and chromedriver on PATH; Debian's packages are chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # The sandbox cannot start as root or in most containers. The last five keep the browser off the network.
    flags = ["no-sandbox", "headless", "disable-dev-shm-usage", "disable-gpu", "window-size=1300,1200"]
    flags += ["disable-background-networking", "disable-component-update", "disable-sync", "no-proxy-server"]
    for flag in [*flags, "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_AVOID_STATS", "true")
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
            yield started


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.run = browser.execute_script

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def table(self, name):
        titles, cells = self.texts(f"#{name} th"), self.texts(f"#{name} td")
        return [dict(zip(titles, cells[i:], strict=False)) for i in range(0, len(cells), len(titles))]

    def settle(self):
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def shown(self):
        return self.run("return [view.from, view.to]")

    def after(self, act):
        """The start and length of what is shown, once `act` has changed it."""
        before = self.shown()
        act()
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: self.shown() != before)
        self.settle()
        start, end = self.shown()
        return start, end - start

    def aim_at(self, lane, depth=None, index=0):
        """Centres a region, a "gap", or with no depth a point or a value, and gives its place in the window."""
        place = self.run(
            """const [lane, depth, i] = arguments;
            const band = view.bands.filter(band => band.lane)[lane];
            const row = depth === "gap" ? band.lane.gaps : band.lane.rows[depth] ?? band.lane.points;
            const end = depth === null ? row.start[i + 1] ?? band.process.to : row.end[i];
            const span = 2 * (end - row.start[i]);
            const time = depth === null && band.lane.kind !== "counter" ? row.start[i] : (row.start[i] + end) / 2;
            view.show(time - span / 2, span);
            const corner = canvas.getBoundingClientRect();
            const y = view.yOf(band) + ((depth === "gap" ? 0 : depth ?? band.lane.depth) + 0.5) * view.rowHeight;
            return [corner.x + view.xOf(time), corner.y + y].map(Math.round);""",
            lane,
            depth,
            index,
        )
        self.settle()
        return place

    def hover(self, *item):
        """The tooltip's title, and its lines."""
        actions = ActionBuilder(self.browser, duration=0)
        actions.pointer_action.move_to_location(0, 0).move_to_location(*self.aim_at(*item))
        actions.perform()
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: self.find("#tooltip").is_displayed())
        return self.texts("#tooltip b")[0], dict(zip(self.texts("#tooltip dt"), self.texts("#tooltip dd"), strict=True))

    def double_click(self, x, y):
        """Selenium's own is two clicks, which a slow machine can put too far apart."""
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 2}
            self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def colour_at(self, x, y):
        self.settle()
        return self.run(
            """const corner = canvas.getBoundingClientRect();
            const [r, g, b] = pen.getImageData(arguments[0] - corner.x, arguments[1] - corner.y, 1, 1).data;
            return `rgb(${r}, ${g}, ${b})`;""",
            x,
            y,
        )


@pytest.fixture
def record(fanfold, tmp_path):
    """Runs a script as one traced process."""

    def run(program, dies=False, **settings):
        program = textwrap.dedent(program) + ("\nos.kill(os.getpid(), 9)" if dies else "")
        report_support.record(fanfold, tmp_path / "traces", program, -signal.SIGKILL if dies else 0, **settings)

    return run


@pytest.fixture
def open_page(browser, fanfold, tmp_path):
    """Opens the page of what was recorded. The test fails if it logged an error or asked for anything."""

    def load():
        fanfold("trace", "traces", "--html", "page.html")
        browser.get((tmp_path / "page.html").as_uri())
        return Page(browser)

    yield load
    # A script's error and a refusal by the page's policy are both severe.
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.fixture
def page(record, open_page):
    """Its lanes are rank 0's thread, its requests and its queue, and then rank 1's thread."""
    record(f"""
        step, solve, wait = define("step"), define("solve", 0, "rows"), define("wait", WAITING)
        request, miss, queue = define("request", MATCHED), define("miss"), define("queue")
        begin(step, 1); begin(solve, {LEAST}); end(solve, {MOST}); end(step, 1)
        begin(request, 7); begin(request, 8); end(request, 7); end(request, 8)
        count(queue, 3); count(queue, {2**53 + 1}); count(queue, -2)
        begin(wait); point(miss, -5); point(miss, 6); end(wait)
    """)
    record("begin(define('step'), 2); begin(define('load'), 41); point(define('miss'))", dies=True, rank=1)
    return open_page()


def test_the_heading_and_tables_agree_with_the_summary(page, fanfold):
    (sentence,) = page.texts("h1")
    assert sentence
    assert not page.find("#runners").is_displayed()
    assert sentence in " ".join(fanfold("trace", "traces").stdout.replace("`", "").split())
    (death,) = page.texts("#notices .death")
    assert death.startswith("rank 1 died, last seen at ") and death.endswith("in step, load.")
    counts = {row["Region"]: (row["Count"], row["Unfinished"]) for row in page.table("regions")}
    assert counts == {
        "step": ("2", "1"),
        "solve": ("1", ""),
        "wait": ("1", ""),
        "request": ("2", ""),
        "load": ("1", "1"),
    }
    assert [(row["Process"], row["State"][:5]) for row in page.table("ranks")] == [
        ("rank 0", "ended"),
        ("rank 1", "died,"),
    ]
    assert [(row["Point"], row["Count"]) for row in page.table("points")] == [("miss", "3")]
    assert [(row["Least"], row["Most"]) for row in page.table("counters")] == [("-2", f"{2**53 + 1:,}")]


def test_an_ensemble_has_a_section_of_its_own(record, open_page, fanfold):
    record(report_support.ENSEMBLE)
    page = open_page()
    assert page.texts("#runners h2") == ["Ensemble"]
    facts = dict(zip(page.texts("#facts dt"), page.texts("#facts dd"), strict=True))
    assert facts["peer requests"] == "6: 3 succeeded (50%), 2 failed (33%), 1 busy (17%)"
    assert "".join(f"{title:<17}{text}\n" for title, text in facts.items()) in fanfold("trace", "traces").stdout
    assert len(page.texts("#cycles div")) == 2
    assert [(row["Region"], row["Role"]) for row in page.table("runner-regions")] == report_support.ENSEMBLE_REGIONS


def test_hovering_gives_exact_times_and_parameters(page, fanfold, tmp_path):
    title, lines = page.hover(0, 1)
    assert (title, lines["began with"], lines["ended with"]) == ("solve", str(LEAST), f"{MOST} rows")
    fanfold("trace", "traces", "--regions", "regions")
    rows = [line.split(",") for file in (tmp_path / "regions").iterdir() for line in file.read_text().splitlines()]
    (milliseconds,) = [row[1:3] for row in rows if row[3] == "solve"]
    seconds = [float(lines[key].removesuffix(" s")) for key in ("start", "end")]
    assert seconds == pytest.approx([float(time) / 1000 for time in milliseconds], abs=1e-9)

    assert [page.hover(1, depth)[1]["began with"] for depth in (0, 1)] == ["7", "8"]
    assert page.hover(0, None, 0)[1]["parameter"] == "-5"
    assert page.hover(2, None, 1)[1]["value"] == str(2**53 + 1)
    title, lines = page.hover(3, 1)
    assert (title, lines["began with"], lines["end"]) == ("load", "41", "unfinished")


def test_zooming_and_panning(page):
    def act():
        return ActionChains(page.browser, duration=0)

    canvas, (_, whole), label = page.find("canvas"), page.shown(), page.texts("#range")
    under_pointer = "return view.timeAt(view.width / 2)"
    time = page.run(under_pointer)
    start, span = page.after(act().scroll_from_origin(ScrollOrigin.from_element(canvas), 0, -480).perform)
    assert span < whole / 2
    assert page.run(under_pointer) == pytest.approx(time, abs=whole / 200)
    assert page.texts("#range") != label

    dragged = page.after(act().drag_and_drop_by_offset(canvas, -100, 0).perform)
    assert dragged == pytest.approx((start + 100 * page.run("return view.timePerPixel"), span))
    assert page.after(act().send_keys(Keys.ARROW_LEFT).perform) == pytest.approx((start, span))
    assert page.after(act().send_keys("+").perform) == pytest.approx((start + span / 4, span / 2))
    assert page.after(page.find("#zoom-out").click) == pytest.approx((start, span))
    assert page.after(page.find("#reset").click) == (0, whole)

    x, y = page.aim_at(0, 1)
    start, span = page.after(lambda: page.double_click(x, y))
    first, last = page.run("const row = view.bands[1].lane.rows[1]; return [row.start[0], row.end[0]]")
    assert start < first < last < start + span < first + 1.2 * (last - first)


def test_the_legend_highlights_in_light_and_dark(page):
    buttons = dict(
        zip(page.texts("#legend button"), page.browser.find_elements("css selector", "#legend button"), strict=True)
    )
    colour = page.run("return arguments[0].querySelector('.swatch').style.background", buttons["solve"])
    place = page.aim_at(0, 1)
    assert page.colour_at(*place) == colour
    buttons["step"].click()
    faded = []
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        page.settle()
        faded.append(page.colour_at(*place))
    assert len({colour, *faded}) == 3
    buttons["solve"].click()
    assert page.colour_at(*place) == colour


def test_names_stay_text(record, open_page):
    names = [
        "</script><b>x",
        "<img src=x onerror=alert(1)>",
        "<!--<script>",
        "a\u2028b",
        "__proto__",
        '"\\&amp;',
        "é🙂",
    ]
    names += ["<!-- the trace -->", "@SCRIPT@"]
    role = "<i>role"
    record(
        f"""
        for text in {names!r}:
            name = define(text, 0, "<u>")
            begin(name); point(name); count(name, 1)
        """,
        dies=True,
        role=role,
    )
    page = open_page()
    assert sorted(page.texts("#legend button")) == sorted(names)
    assert {(row["Region"], row["Role"]) for row in page.table("regions")} == {(name, role) for name in names}
    assert [page.hover(0, depth)[0] for depth in range(len(names))] == names
    assert page.texts("img, i, u") == []
    assert len(page.texts("script")) == 4


def test_a_trace_without_events(record, open_page):
    record("")
    page = open_page()
    assert "0 events" in page.texts("#overview")[0]
    assert [row["State"] for row in page.table("ranks")] == ["ended"]
    assert not page.find("#regions").is_displayed()
    assert page.after(page.find("#zoom-in").click)[1] > 0


def test_lost_events_are_shown(record, open_page):
    record("name = define('step')\nfor i in range(20_000): begin(name); end(name)", max_size="128KiB")
    page = open_page()
    assert any("dropped" in text for text in page.texts("#notices .warning"))
    assert int(page.table("ranks")[0]["Events dropped"].replace(",", "")) > 30_000
    assert page.hover(0, "gap")[0] == "Events were lost here"


def test_a_million_events_cost_no_more_than_their_pixels(record, open_page, tmp_path):
    record("""
        step, request = define("step"), define("request", MATCHED)
        for i in range(490_000): begin(step, i); end(step, i)
        for i in range(10_000): begin(request, i)
        for i in range(10_000): end(request, i)
    """)
    page = open_page()
    assert "1,000,000 events" in page.texts("#overview")[0]
    assert (tmp_path / "page.html").stat().st_size < 10e6
    rectangles, pixels = page.run(
        """let rectangles = 0;
        pen.fillRect = () => rectangles++;
        draw();
        delete pen.fillRect;
        return [rectangles, view.width];"""
    )
    assert 0 < rectangles < 2 * pixels
    assert page.hover(0, 0, 345_678)[1]["began with"] == "345678"


def test_a_distant_rank_is_a_click_away(record, open_page):
    for rank in range(17):
        record(
            "for i in range(16): begin(define(f'level {i}'))\nfor i in range(16): end(define(f'level {15 - i}'))",
            rank=rank,
        )
    page = open_page()
    assert page.find("#compact").get_attribute("aria-pressed") == "true"
    page.find("#compact").click()
    assert page.run("return canvas.height < innerHeight && scroller.scrollHeight > 17 * 16 * 16")
    page.find("#ranks tr:nth-child(12) button").click()
    title, lines = page.hover(11, 5)
    assert (title, lines["on"].split(",")[0]) == ("level 5", "rank 11")
