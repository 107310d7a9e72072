"""Draws the plots of docs/performance.md from the JSON that sluice-bench writes."""

import argparse
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter
from results import SIDES, BadResults, Results, Row
from tables import PAGE

# Okabe and Ito's colours. The markers and dashes tell the sides apart without them.
LOOKS: dict[str, dict[str, Any]] = {
    "static_graph": {"color": "#009e73", "marker": "^", "linestyle": "--"},
    "sluice": {"color": "#0072b2", "marker": "o", "linewidth": 2.4, "zorder": 3},
    "plain": {"color": "#d55e00", "marker": "s", "linewidth": 2.0},
    "worker_alone": {"color": "#cc79a7", "marker": "D", "linestyle": "-."},
    "lock_and_bind": {"color": "#555555", "marker": "v", "linestyle": ":"},
}

STYLE = {
    # Text stays text and ids repeat, so a file is small and changes only with its figures.
    "svg.fonttype": "none",
    "svg.hashsalt": "sluice",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
}


def new_figure(title: str, results: Results) -> Figure:
    figure = Figure(figsize=(8, 4.4), layout="constrained", facecolor="white")
    figure.suptitle(f"{title}\n{results.device}", fontsize=11, parse_math=False)
    return figure


def log_x(axes: Axes, rows: list[Row], label: str) -> list[float]:
    places = [row.number("x") for row in rows]
    axes.set_xscale("log")
    axes.set_xticks(places, [f"{place:g}" for place in places])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)
    return places


def draw_gain(axes: Axes, rows: list[Row], label: str) -> None:
    places = log_x(axes, rows, label)
    ratios = [row.number("ratio") for row in rows]
    tops = ratios
    axes.axhline(1, color=LOOKS["plain"]["color"], linewidth=1.2, label="Plain CUDA (1×)")
    axes.plot(places, ratios, label="Sluice", **LOOKS["sluice"])
    if any(row.has("lowest_ratio") for row in rows):
        tops = [row.number("highest_ratio") for row in rows]
        lowest = [row.number("lowest_ratio") for row in rows]
        axes.fill_between(places, lowest, tops, color=LOOKS["sluice"]["color"], alpha=0.2, lw=0, label="Range of pairs")
    for place, ratio, top in zip(places, ratios, tops):
        axes.annotate(f"{ratio:.2f}×", (place, max(top, 1)), xytext=(-6, 7), textcoords="offset points", fontsize=9)
    axes.update_datalim([(places[0], 0)])
    axes.margins(x=0.08, y=0.12)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}×"))


def add_legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))


def threads(results: Results) -> Figure:
    figure = new_figure("Throughput of tiny kernels against threads", results)
    axes, rows = figure.subplots(), results.sweep("sweep")
    places = log_x(axes, rows, "Launching threads, each with a stream")
    for side, look in LOOKS.items():
        axes.plot(places, [row.number(side) / 1e6 for row in rows], label=SIDES[side], **look)
    axes.set_yscale("log")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.set_ylabel("Kernels completed (millions a second)")
    return figure


def call_time(results: Results) -> Figure:
    figure = new_figure("Distribution of the caller's time per launch", results)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, name, title in zip(panels, ("call_1", "call_8_p99"), ("1 thread", "8 threads")):
        row = results.row(name)
        for side, look in LOOKS.items():
            if side != "static_graph":
                axes.plot(row.quantiles(side), row.quantiles("fractions"), label=SIDES[side], markersize=3, **look)
        axes.set(title=title, xlabel="Time in the call (µs)", xscale="log", yscale="logit")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        shares = [0.01, 0.1, 0.5, 0.9, 0.99, 0.999]
        axes.set_yticks(shares, [f"{share * 100:g}%" for share in shares])
        axes.yaxis.set_minor_locator(NullLocator())
    panels[0].set_ylabel("Share of calls that take at most this long")
    return figure


def kernel_length(results: Results) -> Figure:
    figure = new_figure("Gain against kernel length, on one stream", results)
    axes = figure.subplots()
    draw_gain(axes, results.sweep("length"), "Kernel length (µs)")
    axes.set_ylim(bottom=0)
    axes.set_ylabel("Kernels a second, against plain CUDA")
    return figure


def problem_size(results: Results) -> Figure:
    figure = new_figure("Gain of unmodified programs under the shim, against problem size", results)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name, title in zip(panels, ("cg", "stencil"), ("Conjugate gradient", "Wave stencil")):
        draw_gain(axes, results.sweep(name), "Side of the grid (cells)")
        axes.set_title(title)
    panels[0].set_ylim(bottom=0)
    panels[0].set_ylabel("Speed against plain CUDA")
    return figure


def public_programs(results: Results) -> Figure:
    """The benchmark does not run other people's programs, so these figures are the page's own."""
    table = next(part for part in PAGE.read_text().split("\n\n") if part.startswith("| Program |"))
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    figure = new_figure("Other people's programs, unmodified, under the shim", results)
    axes = figure.subplots()
    ratios = [float(row[-1].rstrip("×")) for row in rows]
    bars = axes.barh([row[0] for row in rows], ratios, 0.6, color=LOOKS["sluice"]["color"], label="Sluice", zorder=2)
    axes.bar_label(bars, [row[-1] for row in rows], padding=4)
    axes.axvline(1, color=LOOKS["plain"]["color"], linewidth=1.2, label="Plain CUDA (1×)", zorder=3)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}×"))
    axes.set_xlabel("Speed against plain CUDA, on the program's own timer")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev plots", description=__doc__)
    parser.add_argument("file", type=Path, help="what sluice-bench --json wrote")
    parser.add_argument("--into", type=Path, default=Path("docs/plots"), metavar="DIRECTORY")
    parser.add_argument("--format", choices=("svg", "png"), default="svg")
    options = parser.parse_args()

    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE)
    try:
        results = Results(options.file)
        # All are drawn before any is written, so that the plots never mix two runs.
        drawings = (threads, call_time, kernel_length, problem_size, public_programs)
        figures = {draw.__name__: draw(results) for draw in drawings}
        options.into.mkdir(parents=True, exist_ok=True)
        for name, figure in figures.items():
            add_legend(figure)
            path = options.into / f"{name}.{options.format}"
            figure.savefig(path, metadata={"Date": None, "Creator": None})
            print(path)
    except BadResults as error:
        sys.exit(f"plots: {options.file}: {error}")
    except OSError as error:
        sys.exit(f"plots: {error}")


if __name__ == "__main__":
    main()
