"""The headline ratios of a run, as a Markdown table and as a chart."""

from collections.abc import Sequence
from html import escape
from math import ceil, log
from pathlib import Path
from typing import NamedTuple

from bench.contest import FANFOLD, Contest


class Row(NamedTuple):
    workload: str
    peer: str
    own_seconds: float
    peer_seconds: float
    target: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.own_seconds


def rows_of(contests: Sequence[Contest]) -> list[Row]:
    return [
        Row(contest.name, peer, contest.median_seconds(FANFOLD), contest.median_seconds(peer), target)
        for contest in contests
        for peer, target in contest.targets.items()
    ]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.2 else f"{seconds:#.3g} s"


def table(contests: Sequence[Contest]) -> str:
    lines = [["Workload", "fanfold", "Beside", "Its time", "Speed-up", "Target", "Met"]]
    for row in rows_of(contests):
        times = [duration(row.own_seconds), row.peer, duration(row.peer_seconds)]
        verdict = "yes" if row.ratio >= row.target else "NO"
        lines.append([row.workload, *times, f"{row.ratio:.2f}×", f"{row.target:.2g}×", verdict])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def write_chart(contests: Sequence[Contest], path: Path) -> None:
    """Bars that start at a tie, on a logarithmic scale: a loss points left."""
    rows = [row for row in rows_of(contests) if not row.peer.startswith(FANFOLD)]
    width, top, pitch, origin, longest = 860, 56, 22, 530, 280
    doublings = max(1, ceil(log(max(row.ratio for row in rows), 2)))
    bottom = top + pitch * len(rows)

    def place(ratio: float) -> float:
        return round(origin + longest * log(ratio, 2) / doublings, 1)

    def label(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'

    grey = 'fill="#59636e"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 10}"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(10, 22, "How many times as fast fanfold is", 'font-size="15" font-weight="600"'),
    ]
    for ratio in (2**power for power in range(doublings + 1)):
        parts.append(f'<path d="M{place(ratio)} {top - 4}V{bottom}" stroke="#d1d9e0"/>')
        parts.append(label(place(ratio), top - 10, f"{ratio}×", f'{grey} text-anchor="middle"'))
    for number, row in enumerate(rows):
        y = top + pitch * number + 15
        colour = "#0969da" if row.ratio >= 1 else "#bc4c00"
        parts += [label(10, y, row.workload), label(345, y, f"beside {row.peer}", grey)]
        parts.append(f'<path d="M{origin} {y - 4}H{place(row.ratio)}" stroke="{colour}" stroke-width="14"/>')
        parts.append(label(place(max(1, row.ratio)) + 6, y, f"{row.ratio:.{2 if row.ratio < 2 else 1}f}×"))
    path.write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")
