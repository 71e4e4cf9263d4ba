"""Chooses and searches for a node in each view of a report, and looks for its marks in the others."""

import json

from browser import Browser
from claims import check

CANVASES = ("flame", "timeline")
VIEWS = ("tree", *CANVASES, "graph", "roofline", "holders", "diff")


def zoom_to_both(browser: Browser, name: str, other: str) -> None:
    """So that a bar of each node is many pixels wide, however long a thread was held up elsewhere."""
    for view in CANVASES:
        browser.value(f"""((chart) => {{
            const barsOf = (name) => chart.bars.filter((bar) => bar.node.name === name);
            const pairs = barsOf({json.dumps(name)}).flatMap((a) => barsOf({json.dumps(other)}).map((b) => {{
                const start = Math.min(a.start, b.start);
                const length = Math.max(a.start + a.length, b.start + b.length) - start;
                return {{ start, length, share: a.row === b.row ? Math.min(a.length, b.length) / length : 0 }};
            }}));
            chart.zoomTo(pairs.sort((a, b) => b.share - a.share)[0]);
        }})(barCharts.{view})""")


def longest_bar(browser: Browser, view: str, name: str) -> tuple[float, float, float]:
    """Of those in sight: its middle across, and its top and middle down, as shares of the canvas."""
    across, top, middle = browser.value(f"""(() => {{
        const {{ bars, canvas, from, length }} = barCharts.{view};
        const inSight = (each) => each.start >= from && each.start + each.length <= from + length;
        const [bar] = bars.filter((each) => each.node.name === {json.dumps(name)} && inSight(each))
            .sort((a, b) => b.length - a.length);
        const top = AXIS_HEIGHT + bar.row * BAR_HEIGHT;
        const across = (bar.start + bar.length / 2 - from) / length;
        return [across, top / canvas.height, (top + BAR_HEIGHT / 2) / canvas.height];
    }})()""")
    return across, top, middle


def bar_pixels(browser: Browser, view: str, name: str) -> list[list[int]]:
    """As RGBA, across the top edge of the node's longest bar, at its middle."""
    across, top, _ = longest_bar(browser, view, name)
    # From a copy, since Chromium warns of a canvas that is read often.
    values = browser.value(f"""(({{ canvas }}) => {{
        const pen = new OffscreenCanvas(1, 2).getContext('2d');
        pen.drawImage(canvas, -Math.floor({across} * canvas.width), -Math.round({top} * canvas.height));
        return [...pen.getImageData(0, 0, 1, 2).data];
    }})(barCharts.{view})""")
    return [values[:4], values[4:]]


def theme_color(browser: Browser, name: str) -> list[int]:
    return [*bytes.fromhex(browser.value(f"themeColor('{name}')")[1:]), 255]


def is_marked(browser: Browser, view: str, name: str) -> bool:
    if view not in CANVASES:
        return name in browser.names(f'#{view} [data-mark="chosen"]')
    return theme_color(browser, "chosen") in bar_pixels(browser, view, name)


def is_found(browser: Browser, view: str, name: str) -> bool:
    if view not in CANVASES:
        return name in browser.names(f'#{view} [data-found="true"]')
    return theme_color(browser, "product") in bar_pixels(browser, view, name)  # The others are pale.


def click_node(browser: Browser, view: str, name: str) -> None:
    if view in CANVASES:
        across, _, middle = longest_bar(browser, view, name)
        browser.click(f"#{view} canvas", across, middle)
        return
    if view in ("tree", "diff"):  # A table has elements only for the rows in sight.
        browser.value(f"""((grid) => {{
            for (let top = 0; top < grid.scrollHeight; top += 100) {{
                grid.scrollTop = top;
                grid.dispatchEvent(new Event('scroll'));
                if (grid.querySelector('[data-name="{name}"]')) break;
            }}
        }})(byId('{view}'))""")
    browser.click(f'#{view} [data-name="{name}"]')


def check_linked_views(browser: Browser, name: str, other: str) -> None:
    """Both nodes must be products that are in every view."""
    browser.click("#expand")
    zoom_to_both(browser, name, other)
    for view in VIEWS:
        browser.press("Escape")
        before = [each for each in VIEWS if is_marked(browser, each, name)]
        click_node(browser, view, name)
        missing = [each for each in VIEWS if not is_marked(browser, each, name)]
        wrong = [each for each in VIEWS if is_marked(browser, each, other)]
        named = browser.texts("#details h3") == browser.texts("#choice strong") == [name]
        check(
            named and not (before or missing or wrong),
            f"a node chosen in the {view} is marked in every view, and no other is {before + missing + wrong or ''}",
        )
    browser.press("Escape")


def check_search(browser: Browser, text: str, name: str, other: str) -> None:
    """`text` must match the first node, and not the other."""
    zoom_to_both(browser, name, other)
    browser.press("/", *text)
    wrong = [view for view in VIEWS if not is_found(browser, view, name) or is_found(browser, view, other)]
    check(not wrong, f"a search marks its node in every view, and no other {wrong or ''}")
    browser.press(*["Backspace"] * len(text))
