#!/usr/bin/env python3
"""Prints a C++ program that uses each public name of the headers, as a user's program could.

It calls each function with all of its arguments and with the fewest, fills each struct of options by name, and
overrides each virtual function. Templates are only named; `templates.cpp` beside the program instantiates them.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, AvailabilityKind, Cursor, Index, Type
from clang.cindex import CursorKind as Kind

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = ["tinyml.hpp", "io.hpp", "bench.hpp", "zoo.hpp", "distribute.hpp", "distribute/mpi.hpp", "testing.hpp"]
HEADERS += ["xtensor.hpp", "c_api.h"]
PREAMBLE = "#define OMPI_SKIP_MPICXX 1\n" + "".join(f"#include <tinyml/{header}>\n" for header in HEADERS)
CLASSES = (Kind.CLASS_DECL, Kind.STRUCT_DECL)
TEMPLATES = (Kind.FUNCTION_TEMPLATE, Kind.CLASS_TEMPLATE, Kind.TYPE_ALIAS_TEMPLATE_DECL)


def full_name(cursor: Cursor) -> str:
    parent = cursor.semantic_parent
    named = parent is not None and parent.kind in (Kind.NAMESPACE, Kind.ENUM_DECL, *CLASSES)
    named = named and parent.spelling.isidentifier()
    return f"{full_name(parent)}::{cursor.spelling}" if named else cursor.spelling


def spelled(kind: Type) -> str:
    """In words that mean the same on every platform and in every scope."""
    name = kind.get_canonical().spelling.replace("unsigned long", "std::size_t").replace("long", "std::int64_t")
    name = name.replace("std::basic_string<char>", "std::string").replace("basic_string_view<char>", "string_view")
    return name.replace("ompi_communicator_t *", "MPI_Comm").replace("tinyml::", "tl::")


def is_internal(kind: Type) -> bool:
    return "detail::" in spelled(kind)


def value(kind: Type) -> str:
    return "{}" if is_internal(kind) or kind.get_array_size() > 0 else f"any<{spelled(kind)}>()"


def calls(callee: str, function: Cursor) -> Iterator[str]:
    parameters = list(function.get_arguments())
    needed = [p for p in parameters if "=" not in (token.spelling for token in p.get_tokens())]
    if function.availability == AvailabilityKind.NOT_AVAILABLE or any(is_internal(p.type) for p in needed):
        return
    for count in sorted({len(needed), len(parameters)}):
        call = f"{callee}({', '.join(value(p.type) for p in parameters[:count])})"
        result = function.result_type
        plain = function.kind == Kind.CONSTRUCTOR or is_internal(result) or spelled(result) == "void"
        yield f"(void){call};" if plain else f"take<{spelled(result)}>({call});"


def derived_class(cursor: Cursor, members: list[Cursor]) -> Iterator[str]:
    """It overrides the virtual functions, and calls the protected ones."""
    methods = [m for m in members if m.kind == Kind.CXX_METHOD]
    virtual = [m for m in methods if m.is_virtual_method() and "final" not in (t.spelling for t in m.get_tokens())]
    virtual = [m for m in virtual if "detail::" not in spelled(m.type)]
    if not virtual or any(m.kind == Kind.CXX_FINAL_ATTR for m in members):
        return
    yield f"struct Derived : {full_name(cursor)} {{"
    for method in virtual:
        parameters = ", ".join(spelled(p.type) for p in method.get_arguments())
        suffix = " const" * method.is_const_method() + " noexcept" * method.type.spelling.endswith("noexcept")
        yield f"  {spelled(method.result_type)} {method.spelling}({parameters}){suffix} override {{ std::abort(); }}"
    yield "  void use_protected() {"
    for method in methods:
        if method.access_specifier == AccessSpecifier.PROTECTED and not method.spelling.startswith("operator"):
            yield from ("    " + line for line in calls(method.spelling, method))
    yield "  }"
    yield "};"
    yield "any<Derived&>().use_protected();"


def class_uses(cursor: Cursor) -> Iterator[str]:
    name = full_name(cursor)
    members = list(cursor.get_children())
    public = [m for m in members if m.access_specifier == AccessSpecifier.PUBLIC]
    fields = [m for m in public if m.kind == Kind.FIELD_DECL]
    yield f"(void)sizeof({name});"
    if fields and not any(m.kind in (Kind.CONSTRUCTOR, Kind.CXX_BASE_SPECIFIER) for m in members):
        yield f"(void){name}{{{', '.join(f'.{field.spelling} = {value(field.type)}' for field in fields)}}};"
    else:
        yield from (f"(void)any<{name}&>().{field.spelling};" for field in fields)
    for member in public:
        if member.kind == Kind.CONSTRUCTOR and not cursor.is_abstract_record():
            yield from calls(name, member)
        elif member.kind == Kind.CXX_METHOD:
            reference = "&&" if member.type.spelling.endswith("&&") else "&"
            receiver = "const " * member.is_const_method() + name + reference
            yield from calls(f"any<{receiver}>().{member.spelling}", member)
        elif member.kind == Kind.CXX_BASE_SPECIFIER and not is_internal(member.type):
            yield f"take<{spelled(member.type)}&>(any<{name}&>());"
        elif member.kind not in TEMPLATES:
            yield from (f"{{ {' '.join(lines)} }}" for lines in [list(uses(member))] if lines)
    # Only its arguments lead to a friend that the class defines, so it is called by its bare name.
    for friend in (child for m in members if m.kind == Kind.FRIEND_DECL for child in m.get_children()):
        if friend.kind == Kind.FUNCTION_DECL:
            yield from calls(friend.spelling, friend)
    yield from derived_class(cursor, members)


def uses(cursor: Cursor) -> Iterator[str]:
    if cursor.kind in CLASSES and cursor.is_definition() and cursor.get_num_template_arguments() <= 0:
        yield from class_uses(cursor)
    elif cursor.kind == Kind.FUNCTION_DECL:
        yield from calls(full_name(cursor), cursor)
    elif cursor.kind == Kind.ENUM_DECL:
        yield from (f"(void){full_name(c)};" for c in cursor.get_children() if c.kind == Kind.ENUM_CONSTANT_DECL)
    elif cursor.kind == Kind.VAR_DECL:
        yield f"(void){full_name(cursor)};"
    elif cursor.kind in (Kind.TYPE_ALIAS_DECL, Kind.TYPEDEF_DECL):
        yield f"(void)sizeof({full_name(cursor)}*);"
    elif cursor.kind in TEMPLATES and cursor.semantic_parent.kind == Kind.NAMESPACE and "<" not in cursor.spelling:
        yield f"using {full_name(cursor)};"


def declarations(scope: Cursor) -> Iterator[Cursor]:
    for cursor in scope.get_children():
        if not str(cursor.location.file).startswith(str(INCLUDE)) or cursor.spelling in ("detail", "std", "fmt"):
            continue
        if cursor.kind in (Kind.NAMESPACE, Kind.LINKAGE_SPEC, Kind.UNEXPOSED_DECL):
            yield from declarations(cursor)
        elif not full_name(cursor).startswith(("fmt::", "std::")):
            yield cursor


def main() -> None:
    def output(*command: str) -> str:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    flags = ["-std=c++20", f"-I{INCLUDE}", "-resource-dir", output("clang-19", "-print-resource-dir")]
    flags += ["-isystem", output("pkg-config", "--variable=includedir", "ompi-c")]
    unit = Index.create().parse("api.cpp", flags, [("api.cpp", PREAMBLE)])
    if errors := [str(diagnostic) for diagnostic in unit.diagnostics if diagnostic.severity >= diagnostic.Error]:
        sys.exit("\n".join(errors))
    print("// Made by write_api_program.py. It must build and link; its functions are never called.")
    print(PREAMBLE + "\n#include <cstdlib>\n\nnamespace tl = tinyml;\n")
    print("template <typename T>\nT any() { std::abort(); }\ntemplate <typename T>\nvoid take(T) {}\n")
    bodies = (lines for cursor in declarations(unit.cursor) if (lines := tuple(uses(cursor))))
    for number, lines in enumerate(dict.fromkeys(bodies)):
        text = "\n  ".join(lines).replace("tinyml::", "tl::")
        print(f"void use_{number}() {{ {text} }}" if len(lines) == 1 else f"void use_{number}() {{\n  {text}\n}}")
    print("\nint main() {}")


if __name__ == "__main__":
    main()
