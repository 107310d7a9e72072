"""The facts of the Python package, read from its sources."""

import ast
from collections.abc import Iterator
from pathlib import Path


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name not in {"__del__", "__getattr__", "__repr__"})


def function_facts(name: str, function: ast.FunctionDef) -> Iterator[str]:
    """A parameter has a line of its own, so one with a default can be added."""
    given = function.args
    is_property = any(ast.unparse(decorator) == "property" for decorator in function.decorator_list)
    required = len(given.args) - len(given.defaults)
    needed = [each.arg for each in given.args[:required]]
    needed += [each.arg for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not default]
    yield f"python attribute {name}" if is_property else f"python function {name}({', '.join(needed)})"
    for place, (each, default) in enumerate(zip(given.args[required:], given.defaults, strict=True), required):
        yield f"python parameter {name}: {each.arg} = {ast.unparse(default)} at {place}"
    for each, keyword_default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        if keyword_default:
            yield f"python parameter {name}: {each.arg} = {ast.unparse(keyword_default)}"
    if given.vararg:
        yield f"python parameter {name}: any more"


def class_facts(name: str, kind: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> Iterator[str]:
    for base in map(ast.unparse, kind.bases):
        if base == "Owner":
            yield from class_facts(name, classes[base], classes)
        elif not base.startswith("_"):
            yield f"python base {name}: {base}"
    for member in kind.body:
        if isinstance(member, ast.AnnAssign) and is_public(field := ast.unparse(member.target)):
            yield f"python attribute {name}.{field}"
        # The other classes are made by these.
        elif isinstance(member, ast.FunctionDef) and is_public(member.name):
            if member.name != "__init__" or name in {"sluice.Client", "sluice.Parameter"}:
                yield from function_facts(f"{name}.{member.name}", member)


def python_facts(package: Path) -> Iterator[str]:
    modules = {path.stem: ast.parse(path.read_text()).body for path in package.glob("*.py")}
    defined = [node for body in modules.values() for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    classes = {node.name: node for node in defined if isinstance(node, ast.ClassDef)}
    exported = next(
        ast.literal_eval(node.value)
        for node in modules["__init__"]
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    )
    homes = {
        alias.name: node.module
        for node in modules["__init__"]
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    for name in exported:
        is_module = homes[name] is None
        for node in modules[homes[name] or name]:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and (
                is_public(node.name) if is_module else node.name == name
            ):
                full = f"sluice.{name}.{node.name}" if is_module else f"sluice.{name}"
                yield f"python name {full}"
                yield from (
                    class_facts(full, node, classes) if isinstance(node, ast.ClassDef) else function_facts(full, node)
                )
