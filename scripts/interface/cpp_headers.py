"""The facts of the C++ headers: what a user can name in namespace sluice. They are inline, so layout is free."""

import re
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind
from parsing import own_declarations, parse, words

CLASSES = (
    CursorKind.CLASS_DECL,
    CursorKind.STRUCT_DECL,
    CursorKind.UNION_DECL,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
)
FUNCTIONS = (
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.CONSTRUCTOR,
    CursorKind.DESTRUCTOR,
    CursorKind.CONVERSION_FUNCTION,
)
TEMPLATE_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)
WITHOUT_FACTS = (*TEMPLATE_PARAMETERS, CursorKind.CXX_ACCESS_SPEC_DECL, CursorKind.STATIC_ASSERT)


def children(cursor: Cursor, *kinds: CursorKind) -> list[Cursor]:
    return [child for child in cursor.get_children() if child.kind in kinds]


def template_head(cursor: Cursor) -> str:
    """A parameter that stands for an `auto` has no name of its own, and shows in the function's type."""
    named = [words(each) for each in children(cursor, *TEMPLATE_PARAMETERS) if "auto" not in each.spelling]
    return f" template <{', '.join(' '.join(each) for each in named)}>{constraint(cursor)}" if named else ""


def constraint(cursor: Cursor) -> str:
    """libclang has no cursor for a requires clause, so this is the text from there to the declaration's name."""
    head = [token.spelling for token in cursor.get_tokens() if token.location.offset < cursor.location.offset]
    if "requires" not in head:
        return ""
    text = " ".join(head[head.index("requires") :]).replace(" [ [ nodiscard ] ]", "")
    for parameter in re.findall(r"(\w+) \) \{", text):
        text = re.sub(rf"\b{parameter}\b", "_", text)
    return f" ({text})"


def without_names(facts: Iterator[str], template: Cursor, letter: str) -> Iterator[str]:
    """Numbers the template's parameters, and leaves out where lambdas are written."""
    parameters = [each.spelling for each in children(template, *TEMPLATE_PARAMETERS)]
    numbers = {name: f"{letter}{place}" for place, name in enumerate(parameters, 1)}
    for fact in facts:
        yield re.sub(r"\w+", lambda word: numbers.get(word[0], word[0]), re.sub(r"lambda at [^)]*", "lambda", fact))


def function_facts(function: Cursor, name: str) -> Iterator[str]:
    traits = {
        "static": function.is_static_method(),
        "virtual": function.is_virtual_method(),
        "explicit": function.is_explicit_method(),
    }
    signature = f"{name}:{template_head(function)} {function.type.spelling}"
    # Taking a deletion back breaks nobody.
    if function.is_deleted_method():
        return
    yield f"c++ function {signature}" + "".join(f", {trait}" for trait, holds in traits.items() if holds)
    for place, parameter in enumerate(children(function, CursorKind.PARM_DECL), 1):
        if "=" in words(parameter):
            yield f"c++ function {signature}, argument {place} has a default"


def class_facts(cursor: Cursor, name: str) -> Iterator[str]:
    yield f"c++ class {name}{template_head(cursor)}"
    # Braced initializers and structured bindings depend on the order.
    fields = [each for each in children(cursor, CursorKind.FIELD_DECL) if is_public(each)]
    for place, field in enumerate(fields, 1):
        yield f"c++ field {name}::{field.spelling}: {field.type.spelling}, number {place}"
    for member in cursor.get_children():
        if member.kind == CursorKind.FRIEND_DECL:
            for friend in children(member, *FUNCTIONS):
                yield from facts_of(friend, f"{name} friend ")
        elif member.kind == CursorKind.CXX_BASE_SPECIFIER and is_public(member):
            yield f"c++ class {name}: derives from {member.type.spelling}"
        elif member.kind.is_declaration() and member.kind != CursorKind.FIELD_DECL and is_public(member):
            yield from facts_of(member, f"{name}::")


def is_public(member: Cursor) -> bool:
    return bool(member.access_specifier == AccessSpecifier.PUBLIC)


def facts_of(cursor: Cursor, scope: str) -> Iterator[str]:
    name = scope + cursor.spelling
    if cursor.kind == CursorKind.NAMESPACE:
        if cursor.spelling != "detail":
            for child in cursor.get_children():
                yield from facts_of(child, f"{name}::")
    elif cursor.kind in CLASSES:
        if cursor.is_definition():
            yield from without_names(class_facts(cursor, name), cursor, "C")
    elif cursor.kind in FUNCTIONS:
        # A member that is defined outside its class was seen inside it.
        if cursor.semantic_parent == cursor.lexical_parent or cursor.semantic_parent.kind not in CLASSES:
            yield from without_names(function_facts(cursor, name), cursor, "T")
    elif cursor.kind == CursorKind.ENUM_DECL:
        yield f"c++ enum {name}: {cursor.enum_type.spelling}{', scoped' if cursor.is_scoped_enum() else ''}"
        for item in children(cursor, CursorKind.ENUM_CONSTANT_DECL):
            yield f"c++ enumerator {name}::{item.spelling} = {item.enum_value}"
    elif cursor.kind in (CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPEDEF_DECL):
        yield f"c++ alias {name} = {cursor.underlying_typedef_type.spelling}"
    elif cursor.kind == CursorKind.VAR_DECL:
        yield f"c++ variable {name}: {cursor.type.spelling}"
    elif cursor.kind not in WITHOUT_FACTS:
        # Concepts, alias templates and whatever else may come are held to their text.
        yield f"c++ declaration {name}: {' '.join(words(cursor))}"


def cpp_facts(include: Path, cuda_include: Path) -> Iterator[str]:
    unit = parse(include, "*.hpp", ["-xc++", "-std=c++20", "-isystem", str(cuda_include)])
    for cursor in own_declarations(unit, include):
        if cursor.kind == CursorKind.NAMESPACE:
            yield from facts_of(cursor, "")
    # The parts under cpp/ are reached through these.
    yield from (f"header sluice/{path.name}" for path in (include / "sluice").glob("*.h*"))
