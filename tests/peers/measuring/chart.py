"""Speed-ups as an SVG bar chart. The scale is logarithmic, so that twice as fast and half as fast look alike."""

import math
from html import escape

from .tables import short

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 250, 50, 76, 20
COLOURS = {"training": "#1f6fb2", "inference": "#e08a1e"}
INK, FAINT = "#24292f", "#d8dde3"


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(content)}</text>'


def rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def bar_chart(title: str, speed_ups: dict[str, float]) -> str:
    low = math.floor(math.log2(min(*speed_ups.values(), 1)))
    high = math.ceil(math.log2(max(*speed_ups.values(), 2)))
    bottom = TOP + ROW * len(speed_ups)

    def x_of(value: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(value) - low) / (high - low)

    parts = [rectangle(0, 0, WIDTH, bottom + 32, "#fff"), text(16, 26, title, 'font-size="15" font-weight="600"')]
    for i, (kind, colour) in enumerate(COLOURS.items()):
        parts += [rectangle(LEFT + 90 * i, 46, 11, 11, colour), text(LEFT + 90 * i + 16, 56, kind)]
    for power in range(low, high + 1):
        x = x_of(2.0**power)
        parts.append(rectangle(x - 0.5, TOP - 6, 1, bottom - TOP + 8, FAINT if power else INK))
        parts.append(text(x, bottom + 18, f"{2.0**power:g}×", 'text-anchor="middle"'))
    for i, (name, value) in enumerate(sorted(speed_ups.items(), key=lambda item: -item[1])):
        y, (start, end) = TOP + ROW * i, sorted((x_of(1), x_of(value)))
        colour = COLOURS["training" if name.endswith("/train") else "inference"]
        parts += [
            text(LEFT - 10, y + 11, short(name), 'text-anchor="end"'),
            rectangle(start, y, end - start, 14, colour),
        ]
        parts.append(text(end + 5, y + 11, f"{value:.2f}"))
    root = f'viewBox="0 0 {WIDTH} {bottom + 32}" width="{WIDTH}" font-family="sans-serif" font-size="12" fill="{INK}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {root}>', f"<title>{escape(title)}</title>", *parts]
    return "\n".join([*lines, "</svg>\n"])
