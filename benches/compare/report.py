"""Results as Markdown tables, and as a chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from itertools import groupby
from statistics import geometric_mean

from race import Race, Result


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in [header, *rows]]
    lines.insert(1, "|" + "---|" * len(header) + "\n")
    return "".join(lines)


def figure(value: float | None, unit: str = "") -> str:
    """To three digits, with no exponent."""
    return "" if value is None else f"{float(f'{value:.3g}'):g}{unit}"


@dataclass(frozen=True)
class Report:
    race: Race
    results: list[Result]

    def seconds(self, result: Result, engine: str | None) -> float | None:
        return self.race.seconds(result.timings[engine]) if engine in result.timings else None

    def ratio(self, result: Result, engine: str = "weir", prefix: str = "") -> float | None:
        ours, theirs = self.seconds(result, engine), self.seconds(result, self.race.fastest_peer(result, prefix))
        return theirs / ours if ours and theirs else None

    def mean(self, engine: str = "weir", prefix: str = "") -> str:
        ratios = [ratio for result in self.results if (ratio := self.ratio(result, engine, prefix))]
        return f"**{figure(geometric_mean(ratios))}**" if ratios else ""

    def times(self, result: Result, engines: list[str]) -> list[str]:
        return [figure(self.seconds(result, engine), " s") for engine in engines]

    def headline(self) -> str:
        engines = ["weir", "DuckDB", "ClickHouse", "DataFusion", "Polars"]
        rows = []
        for group, members in groupby(self.results, key=lambda result: result.name.split(".")[0]):
            part = Report(self.race, list(members))
            rows += [[it.title, *self.times(it, engines), figure(self.ratio(it))] for it in part.results]
            rows.append([f"**{group.capitalize()}, geometric mean**", *[""] * len(engines), part.mean()])
        return markdown(["Query", *engines, "Ratio to the fastest"], rows)

    def nexmark(self) -> str:
        engines, rows = ["weir", "DuckDB", "Flink batch", "Flink streaming"], []
        for it in self.results:
            best = self.race.fastest_peer(it, "Flink")
            whole = figure(it.timings[best].whole, " s") if best else ""
            ratio = figure(self.ratio(it, prefix="Flink"))
            rows.append([f"{it.name}: {it.title}", *self.times(it, engines), whole, ratio])
        rows.append(["**Geometric mean**", *[""] * (len(engines) + 1), self.mean(prefix="Flink")])
        return markdown(["Query", *engines, "Flink's better, with start-up", "Ratio to its job alone"], rows)

    def width(self) -> str:
        """A table for each size, worst first. A case that no peer can answer is last."""
        ways, tables = ["weir", "weir compiled", "weir embedded"], []
        for size in sorted({result.rows for result in self.results}, reverse=True):
            part = Report(self.race, [result for result in self.results if result.rows == size])
            rows = [[f"**Geometric mean, {size:,} rows**", "", "", "", *(part.mean(way) for way in ways)]]
            for it in sorted(part.results, key=lambda it: min(self.ratio(it, way) or float("inf") for way in ways)):
                peer, ratios = self.race.fastest_peer(it) or "", [figure(self.ratio(it, way)) for way in ways]
                rows.append([it.name, peer, *self.times(it, [peer, "weir"]), *ratios])
            header = ["Case", "Fastest peer", "Its time", "weir", "Ratio", "Compiled", "Embedded"]
            tables.append(markdown(header, rows))
        return "\n".join(tables)

    def growth(self) -> str:
        rows, half = [], len(self.results) // 2
        for small, large in zip(self.results[:half], self.results[half:]):
            before, after = (self.seconds(it, "weir") for it in (small, large))
            if before and after:
                peaks = [figure(it.timings["weir"].peak_mb, " MB") for it in (small, large)]
                rows.append([small.title, figure(before, " s"), figure(after, " s"), figure(after / before), *peaks])
        return markdown(["Query", "Time", "On ten times the input", "Ratio", "Peak memory", "On ten times"], rows)

    def chart(self, caption: str, prefix: str = "") -> str:
        """A bar for each ratio, and a line at 1. The colours suit a light page and a dark one."""
        bars = [(it.title, ratio) for it in self.results if (ratio := self.ratio(it, prefix=prefix))]
        left, height = 400, 36 + 20 * len(bars)
        unit = 300 / max([1, *(ratio for _, ratio in bars)])
        shapes = [f'<text x="{left}" y="16" font-weight="bold">{escape(caption)}</text>']
        for index, (title, ratio) in enumerate(bars):
            y = 42 + 20 * index
            shapes += [
                f'<text x="{left - 8}" y="{y}" text-anchor="end">{escape(title)}</text>',
                f'<rect x="{left}" y="{y - 12}" width="{ratio * unit:.0f}" height="15" fill="#2f81c7"/>',
                f'<text x="{left + max(1, ratio) * unit + 6:.0f}" y="{y}">{ratio:.1f}×</text>',
            ]
        shapes.append(f'<path d="M{left + unit:.0f} 26V{height - 6}" stroke="#777" stroke-dasharray="3"/>')
        style = 'font-family="sans-serif" font-size="12" fill="#777"'
        start = f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" {style}>'
        return "\n".join([start, *shapes, "</svg>\n"])
