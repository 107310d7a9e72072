"""The facts of the C headers, with the layout of 64-bit Linux."""

from collections.abc import Iterator
from pathlib import Path

from clang.cindex import Cursor, CursorKind
from parsing import own_declarations, parse, words


def macro_facts(macro: Cursor) -> Iterator[str]:
    name, *body = words(macro)
    tokens = list(macro.get_tokens())
    if body[:1] == ["("] and tokens[0].extent.end.offset == tokens[1].extent.start.offset:
        end = body.index(")")
        numbers = {word: f"${place}" for place, word in enumerate(body[1:end:2], 1)}
        name += f"({', '.join(numbers.values())})"
        body = [numbers.get(word, word) for word in body[end + 1 :]]
    if body:  # which an include guard lacks
        is_version = name in {"SLUICE_VERSION_MAJOR", "SLUICE_VERSION_MINOR", "SLUICE_VERSION_PATCH"}
        yield f"c macro {name}" if is_version else f"c macro {name} = {' '.join(body)}"


def struct_facts(struct: Cursor) -> Iterator[str]:
    fields = list(struct.type.get_fields())
    for field in fields:
        bits = field.get_field_offsetof()
        place = f"bit {bits}, {field.get_bitfield_width()} wide" if field.is_bitfield() else bits // 8
        yield f"c field {struct.spelling}.{field.spelling}: {field.type.spelling} at {place}"
    yield f"c struct {struct.spelling}: aligned to {struct.type.get_align()}"
    # One that starts with its own size may grow. Any other is fixed, down to a field put in its padding.
    if not fields or fields[0].spelling != "struct_size":
        yield f"c struct {struct.spelling}: {struct.type.get_size()} bytes in {len(fields)} fields"


def c_facts(include: Path) -> Iterator[str]:
    for cursor in own_declarations(parse(include, "*.h", ["-xc", "-std=c11"]), include):
        if cursor.kind == CursorKind.FUNCTION_DECL:
            yield f"c function {cursor.spelling}: {cursor.type.spelling}"
        elif cursor.kind == CursorKind.VAR_DECL:
            yield f"c variable {cursor.spelling}: {cursor.type.spelling}"
        elif cursor.kind == CursorKind.TYPEDEF_DECL:
            yield f"c typedef {cursor.spelling} = {cursor.underlying_typedef_type.spelling}"
        elif cursor.kind == CursorKind.ENUM_DECL:
            yield from (f"c enumerator {item.spelling} = {item.enum_value}" for item in cursor.get_children())
        elif cursor.kind in (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL) and cursor.is_definition():
            yield from struct_facts(cursor)
        elif cursor.kind == CursorKind.MACRO_DEFINITION:
            yield from macro_facts(cursor)
