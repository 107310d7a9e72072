"""Prints the result tables of docs/performance.md from the JSON that sluice-bench writes."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from results import SIDES, BadResults, Results, Row

PAGE = Path(__file__).parent.parent / "docs/performance.md"
JOBS = ("solver_borrow", "solver_call", "frame_pinned", "frame_pageable")
PIPELINES = ("copy_small", "pipeline", "server", "many_small", *JOBS)
FOOTPRINT = ("memory", "idle", "idle_streams")

Columns = dict[str, Callable[[Row], str]]


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def figure(row: Row, side: str) -> str:
    value, unit = row.number(side), row.text("unit")
    if unit == "us":
        return f"{digits(value / 1e3)} ms" if value >= 999.5 else f"{digits(value)} µs"
    if unit == "GB/s" or not unit.endswith("/s"):
        return f"{digits(value)} {unit}"
    if value >= 999.5e3:
        return f"{digits(value / 1e6)} M/s"
    return f"{digits(value / 1e3)} k/s" if value >= 999.5 else f"{digits(value)}/s"


def ratio(row: Row) -> str:
    value = row.number("ratio")
    return f"{value:.3f}×" if value < 1.1 else f"{digits(value)}×"


def target(row: Row) -> str:
    if not row.has("must"):
        return ""
    least = re.search(r"([\d.,]+)x", row.text("must").replace("kx", ",000x"))
    return (f"{least[1]}×" if least else row.text("must")) + ("" if row.fields.get("met") else " (missed)")


def goal(row: Row) -> str:
    if not row.has("goal"):
        return ""
    verdict = "reached" if row.fields.get("reached") else "not reached"
    if row.text("goal_against") == "plain":
        return f"{row.number('goal'):,g}×, {verdict}"
    share = row.number("sluice") / row.number("static_graph")
    return f"{row.number('goal'):.0%} of the static graph, {verdict} ({share:.1%})"


def work(row: Row) -> str:
    """The page's own words for the row, where it has some."""
    described = (table for table in PAGE.read_text().split("\n\n") if table.startswith("| Row | Work |"))
    known = re.search(rf"^\| `{re.escape(row.id)}` \| ([^|]*) \|", "\n".join(described), re.MULTILINE)
    return known[1] if known else ""


def place(row: Row) -> str:
    return f"{row.number('x'):,g}"


def pair_range(row: Row) -> str:
    return f"{row.number('lowest_ratio'):.2f}–{row.number('highest_ratio'):.2f}"


def side_column(side: str) -> Callable[[Row], str]:
    return lambda row: figure(row, side)


def notes(row: Row) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in row.fields.items() if isinstance(value, float))


def tables(results: Results) -> Iterator[tuple[str, list[Row], Columns]]:
    name: Columns = {"Row": lambda row: f"`{row.id}`"}
    sluice: Columns = {"Plain": side_column("plain"), "Sluice": side_column("sluice"), "Ratio": ratio}
    shim: Columns = {"Plain": side_column("plain"), "Shim": side_column("sluice"), "Ratio": ratio}
    aims: Columns = {"Target": target, "Goal": goal}
    pairs: Columns = {"Range of pairs": pair_range}

    def named(names: tuple[str, ...]) -> list[Row]:
        return [row for row in results.rows if row.id in names]

    elsewhere = [*results.family("shim"), *results.family("use"), *named(PIPELINES + FOOTPRINT)]
    usual = [row for row in results.rows if row not in elsewhere and not row.has("x")]
    yield "Results", usual, name | {"Work": work} | sluice | aims
    yield "Pipelines", named(PIPELINES), name | {"Work": work} | sluice | aims
    sides = {title: side_column(side) for side, title in SIDES.items()}
    yield "Threads", results.family("sweep"), {"Flooding threads": place} | sides
    yield "Kernel length", results.family("length"), {"Kernel, µs": place} | sluice
    yield "The shim", results.family("shim"), name | {"Work": work} | shim | aims | pairs
    yield "Ordinary programs", results.family("use"), name | {"Work": work} | shim | aims | pairs
    yield "Whole programs", results.family("cg") + results.family("stencil"), name | shim | {"Target": target} | pairs
    details = named((*FOOTPRINT, "copy_pinned", "copy_pageable", "stall"))
    yield "Figures for the other tables", details, name | {"Figures": notes}


def markdown(results: Results) -> Iterator[str]:
    yield results.device
    for title, rows, columns in tables(results):
        if rows:
            yield f"\n## {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|"
            yield from (f"| {' | '.join(cell(row) for cell in columns.values())} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev tables", description=__doc__)
    parser.add_argument("file", type=Path, help="what sluice-bench --json wrote")
    path = parser.parse_args().file
    try:
        results = Results(path)
        failures = [str(row.lacks("figures")) for row in results.rows if row.has("error")]
        results.rows = [row for row in results.rows if not row.has("error")]
        print("\n".join(markdown(results)))
    except BadResults as error:
        failures = [str(error)]
    if failures:
        sys.exit("\n".join(f"tables: {path}: {failure}" for failure in failures))


if __name__ == "__main__":
    main()
