"""Prints the public names and flags, one fact on a line. It takes the build's folder."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

from clang.cindex import AccessSpecifier, CursorKind, Index, TranslationUnit

import mezzo

ROOT = Path(__file__).resolve().parents[2]
RECORDS = {CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.CLASS_TEMPLATE}
SCOPES = RECORDS | {CursorKind.NAMESPACE, CursorKind.ENUM_DECL}
NAMED = SCOPES | {
    CursorKind.CONCEPT_DECL,
    CursorKind.CXX_METHOD,
    CursorKind.ENUM_CONSTANT_DECL,
    CursorKind.FIELD_DECL,
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.TYPE_ALIAS_DECL,
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
    CursorKind.UNEXPOSED_DECL,  # A variable template.
    CursorKind.VAR_DECL,
}
CONSTRUCTORS = {"mezzo.torch.SparseLinear.__init__"}  # The other classes come from functions.


def printed(*command):
    return subprocess.check_output(command, text=True)


def parse(name, source, *flags):
    own = printed("c++", "-print-file-name=include").strip()
    skip = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    unit = Index.create().parse(name, [*flags, "-isystem", own], [(name, source)], skip)
    assert not [str(each) for each in unit.diagnostics if each.severity >= each.Error]
    return unit.cursor.get_children()


def cpp_names(cursors, scope):
    """A struct's members come with their positions, which initialisers rely on."""
    fields = 0
    for each in cursors:
        name = each.spelling
        if each.kind not in NAMED or each.access_specifier == AccessSpecifier.PRIVATE:
            continue
        if not name.isidentifier() or name in ("detail", "core") or not (scope or name == "mezzo"):
            continue
        if each.kind in RECORDS and not each.is_definition():
            continue
        fields += each.kind == CursorKind.FIELD_DECL
        yield scope + name + (f" is member {fields}" if each.kind == CursorKind.FIELD_DECL else "")
        if each.kind in SCOPES:
            yield from cpp_names(each.get_children(), f"{scope}{name}::")


def in_cpp():
    # The other headers of interop/ specialise other libraries' templates, or need nvcc.
    source = "#include <mezzo/mezzo.hpp>\n#include <mezzo/interop/mpi.hpp>"
    flags = ["-std=c++20", f"-I{ROOT}/include", *printed("mpicxx", "--showme:compile").split()]
    yield from cpp_names(parse("all.cpp", source, *flags), "")
    for path in ROOT.glob("include/mezzo/**/*.h*"):
        if path.parent.name != "detail":
            yield f"<{path.relative_to(ROOT / 'include')}>"


def in_c():
    header = (ROOT / "bindings/c/mezzo.h").read_text()
    yield from re.findall(r"#define (MEZZO_\w+_OPTIONS)", header)
    for each in parse("all.c", header):
        if each.location.file.name != "all.c":
            continue
        if each.kind == CursorKind.FUNCTION_DECL:
            yield f"{each.spelling} is {each.type.spelling}"
        for part in each.get_children():
            if part.kind == CursorKind.ENUM_CONSTANT_DECL:
                yield f"{part.spelling} is {part.enum_value}"
            elif part.kind == CursorKind.FIELD_DECL:
                at = part.get_field_offsetof() // 8
                yield f"{each.spelling}.{part.spelling} is {part.type.spelling} at {at}"


def python_names(name, thing):
    yield name
    if inspect.isclass(thing):
        for owner in thing.__mro__:
            if owner.__module__.startswith("mezzo"):
                members = {**dict.fromkeys(vars(owner).get("__annotations__", ())), **vars(owner)}
                for member, value in members.items():
                    if not member.startswith("_") or f"{name}.{member}" in CONSTRUCTORS:
                        yield from python_names(
                            f"{name}.{member}", getattr(value, "__func__", value)
                        )
    elif inspect.isfunction(thing):
        for position, each in enumerate(inspect.signature(thing).parameters.values()):
            default = "" if each.default is each.empty else f"={each.default!r}"
            place = "by name" if each.kind is each.KEYWORD_ONLY else f"at {position}"
            yield f"{name} takes {each.name}{default} {place}"


def in_python():
    for module in (mezzo, mezzo.mpi, mezzo.opencl, mezzo.torch):
        for name in module.__all__:
            yield from python_names(f"{module.__name__}.{name}", getattr(module, name))


def in_julia():
    source = (ROOT / "bindings/julia/src/Mezzo.jl").read_text()
    for kind, names in re.findall(r"^(export|public) (.*?)\n\n", source, re.M | re.S):
        yield from (f"{kind} {name}" for name in re.findall(r"[\w!]+", names))


def in_commands(build):
    verbs = ("convert", "info", "inspect", "matmul")
    for line in ("mezzo", *(f"mezzo {verb}" for verb in verbs), "mezzo-mpi", "mezzo-mpi matmul"):
        program, *verb = line.split()
        launcher = [ROOT / "scripts/ranks.sh", "1"] if program == "mezzo-mpi" else []
        text = printed(*launcher, build / "bin" / program, *verb, "--help")
        for flags in re.findall(r"^  (-\S+)", text, re.M):
            yield from (f"{line} {flag}" for flag in flags.split(","))


if __name__ == "__main__":
    found = {
        "c++": in_cpp(),
        "c": in_c(),
        "python": in_python(),
        "julia": in_julia(),
        "command": in_commands(Path(sys.argv[1])),
    }
    for language, names in found.items():
        print(*sorted({f"{language}: {name}" for name in names}), sep="\n")
