"""Reads the JSON that sluice-bench writes."""

import json
import math
from pathlib import Path
from typing import Any

SIDES = {
    "plain": "Plain CUDA",
    "sluice": "Sluice",
    "lock_and_bind": "Lock and bind",
    "worker_alone": "Worker alone",
    "static_graph": "Static graph",
}


class BadResults(Exception):
    pass


def is_figure(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value) and value >= 0


class Row:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.id: str = fields["id"]

    def has(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def number(self, name: str) -> float:
        if not is_figure(self.fields.get(name)):
            raise self.lacks(f"figure for '{name}'")
        return float(self.fields[name])

    def text(self, name: str) -> str:
        if not isinstance(self.fields.get(name), str):
            raise self.lacks(f"'{name}'")
        return str(self.fields[name])

    def quantiles(self, name: str) -> list[float]:
        table = self.fields.get("quantiles")
        if isinstance(table, dict):
            values, fractions = table.get(name), table.get("fractions")
            if isinstance(values, list) and isinstance(fractions, list) and len(values) == len(fractions) > 1:
                if all(is_figure(value) and value > 0 for value in values):
                    return values
        raise self.lacks(f"quantiles for '{name}'")

    def lacks(self, what: str) -> BadResults:
        if self.has("error"):
            return BadResults(f"row {self.id} failed: {self.fields['error']}")
        return BadResults(f"row {self.id} has no {what}")


class Results:
    def __init__(self, path: Path) -> None:
        try:
            report = json.loads(path.read_text())
        except (OSError, ValueError) as error:
            raise BadResults(f"cannot be read as JSON: {error}") from error
        rows = report.get("results") if isinstance(report, dict) else None
        if not isinstance(rows, list) or not isinstance(report.get("device"), str):
            raise BadResults("there is no 'device' or no 'results': write the file with sluice-bench --json")
        if not all(isinstance(row, dict) and isinstance(row.get("id"), str) for row in rows):
            raise BadResults("a result has no 'id'")
        self.device: str = report["device"]
        self.rows = [Row(row) for row in rows]

    def row(self, name: str) -> Row:
        for row in self.rows:
            if row.id == name:
                return row
        raise BadResults(f"there is no row {name}: include it in the run")

    def family(self, name: str) -> list[Row]:
        return [row for row in self.rows if row.id.startswith(f"{name}_")]

    def sweep(self, name: str) -> list[Row]:
        rows = sorted(self.family(name), key=lambda row: row.number("x"))
        if len(rows) < 2:
            raise BadResults(f"a sweep needs two or more {name}_* rows: include {name} in the run")
        return rows
