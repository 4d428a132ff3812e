"""Each top-level definition of the package, read from its source as what it does and what it refers to.

Left out is all that cannot change a result: where the definition stands and what it is called, comments, docstrings,
annotations, layout, the wording of errors, and whatever only reports.
"""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

SOURCE = Path(__file__).parents[2]
PACKAGE = "koopmake"
REPORTERS = re.compile(r"print|say|warnings\.warn|log\.(debug|info|warning|error)")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_IMPORTS = (ast.Import, ast.ImportFrom)
_UNREAD_FIELDS = ("ctx", "annotation", "returns", "type_comment", "kind")


class Definition(NamedTuple):
    module: str
    name: str
    """Empty for the module's other statements, which run when it is imported."""


class Word(NamedTuple):
    """A text or a keyword, which may name an entry of a table or switch an option on."""

    text: str


class Switch(NamedTuple):
    """Code that counts only for a job that mentions `word`, and what stands in its place for the others."""

    word: str
    on: tuple[Any, ...]
    off: tuple[Any, ...] = ()


class Lookup(NamedTuple):
    """One entry of a table of `Kinds`, of which it is enough to follow those that the job mentions."""

    table: Definition


Token = str | Word | Definition | Switch | Lookup
Scope = dict[str, str | None]
"""A function's own names. One that it imports has its dotted origin."""

_INERT, _KINDS, _SETTINGS = (Definition(f"{PACKAGE}.settings", name) for name in ("inert", "Kinds", "Settings"))


def _source_file(module: str) -> Path | None:
    path = SOURCE.joinpath(*module.split("."))
    files = path.with_suffix(".py"), path / "__init__.py"
    return next(filter(Path.is_file, files), None) if module.split(".")[0] == PACKAGE else None


def _origins(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    if isinstance(node, ast.Import):
        tops = {alias.name.split(".")[0] for alias in node.names if not alias.asname}
        return {top: top for top in tops} | {alias.asname: alias.name for alias in node.names if alias.asname}
    if node.level or node.names[0].name == "*":
        raise ValueError(f"Line {node.lineno}: import by absolute name, or the fingerprint cannot follow it.")
    return {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}


def _bindings(nodes: Iterable[ast.AST]) -> Scope:
    """The names that `nodes` bind in their own scope."""
    found: Scope = {}
    for node in nodes:
        if isinstance(node, _IMPORTS):
            found |= _origins(node)
        elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            found.setdefault(node.name, None)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.setdefault(node.id, None)
        elif not isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
            found |= {name: origin or found.get(name) for name, origin in _bindings(ast.iter_child_nodes(node)).items()}
    return found


def _is_off(default: ast.expr | None) -> bool:
    return (isinstance(default, ast.Constant) and not default.value) or (
        isinstance(default, ast.Tuple) and not default.elts
    )


def _option_tested(test: ast.expr) -> str | None:
    """The option in `settings.option` or `settings.option and ...`."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        test = test.values[0]
    is_option = isinstance(test, ast.Attribute) and ast.unparse(test.value) in ("settings", "self.settings")
    return cast(ast.Attribute, test).attr if is_option else None


class _Module:
    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.imports: dict[str, str] = {}
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        self.imported: set[str] = set()
        for node in ast.parse(path.read_bytes(), path).body:
            bound = _bindings([node])
            self.imports |= {name: origin for name, origin in bound.items() if origin}
            if isinstance(node, _IMPORTS):
                self.imported |= {*_origins(node).values(), getattr(node, "module", node.names[0].name)}
            elif not (isinstance(node, ast.If) and re.match("TYPE_CHECKING|__name__ ==", ast.unparse(node.test))):
                # A decorator that is a method of one of our objects registers the definition there.
                marks = [re.match(r"(\w+)\.", ast.unparse(mark)) for mark in getattr(node, "decorator_list", ())]
                registers = any(PACKAGE in self.imports.get(mark[1], PACKAGE) for mark in marks if mark)
                is_plain = isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Assign, ast.AnnAssign))
                for defined in bound if is_plain and bound and not registers else [*bound, ""]:
                    self.statements[defined].append(node)

    def target(self, node: ast.AST, scope: Scope) -> Definition | str | None:
        """Our definition, or the dotted name of a module or of a library's object, that a name or attribute means."""
        if isinstance(node, ast.Attribute):
            owner = self.target(node.value, scope)
            return _located(f"{owner}.{node.attr}") if isinstance(owner, str) else None
        if not isinstance(node, ast.Name):
            return None
        if node.id not in scope and node.id in self.statements:
            return Definition(self.name, node.id)
        origin = scope.get(node.id, self.imports.get(node.id))
        return _located(origin) if origin else None

    def _only_reports(self, node: ast.AST, scope: Scope) -> bool:
        match node:
            case ast.Expr(value=ast.Constant()) | ast.Pass() | ast.Import() | ast.ImportFrom():
                return True
            case ast.Expr(value=ast.Call(func=callee) as call):
                is_silent = bool(REPORTERS.fullmatch(ast.unparse(callee))) or _is_inert(self.target(callee, scope))
                return is_silent and not any(isinstance(part, ast.NamedExpr) for part in ast.walk(call))
            case ast.If(test=test, body=body, orelse=orelse):
                has_effect = any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(test))
                return not has_effect and all(self._only_reports(part, scope) for part in body + orelse)
        return isinstance(node, (*_FUNCTIONS, ast.ClassDef)) and any(
            self.target(mark, scope) == _INERT for mark in node.decorator_list
        )

    def tokens(self, node: Any, scope: Scope) -> Iterator[Token]:
        if isinstance(node, list):
            for item in node:
                yield from self.tokens(item, scope)
        elif not isinstance(node, ast.AST):
            yield f"{node!a},"
        elif target := self.target(node, scope):
            yield from self._reference(target)
        elif not self._only_reports(node, scope):
            yield from self._node(node, scope)

    def _reference(self, target: Definition | str) -> Iterator[Token]:
        if isinstance(target, Definition):
            yield "inert," if _is_inert(target) else target
        elif module := _module(target):  # handed on whole, so that any of it may be used
            yield from (Definition(target, name) for name in module.statements)
        else:
            yield f"{target},"

    def _node(self, node: ast.AST, scope: Scope) -> Iterator[Token]:
        match node:
            case ast.Constant(value=str(text)):
                if reference := re.fullmatch(rf"({PACKAGE}[\w.]*):(\w+)", text):
                    yield from self._reference(_located(".".join(reference.groups())))
                else:
                    yield Word(text)
            case ast.keyword(arg=str(keyword), value=value):
                yield from (Word(keyword), *self.tokens(value, scope))
            case ast.JoinedStr(values=parts):  # some versions of Python leave empty text between the fields
                yield from ("f(", *self.tokens([p for p in parts if getattr(p, "value", None) != ""], scope), ")")
            case ast.Raise(exc=ast.Call(func=kind)):
                yield from ("raise(", *self.tokens(kind, scope), ")")
            case ast.Subscript(value=table, slice=key, ctx=ast.Load()) if _entries(found := self.target(table, scope)):
                yield from (Lookup(cast(Definition, found)), *self.tokens(key, scope))
            case ast.If(test=test, orelse=orelse) | ast.IfExp(test=test, orelse=orelse) if option := _option_tested(
                test
            ):
                yield Switch(option, _joined(self._fields(node, scope)), _joined(self.tokens(orelse, scope)))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                own = _bindings(node.body if isinstance(node.body, list) else [node.body])
                own |= {part.arg: None for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)}
                shared = {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}
                inner = {name: origin for name, origin in (scope | own).items() if name not in shared}
                yield from self._fields(node, scope, body=self.tokens(node.body, inner))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                yield from self.tokens(node.generators[0].iter, scope)  # which is evaluated outside
                yield from self._fields(node, scope | _bindings(loop.target for loop in node.generators))
            case ast.ClassDef():
                yield from self._fields(node, scope, body=self._members(node, scope))
            case _:
                yield from self._fields(node, scope)

    def _fields(self, node: ast.AST, scope: Scope, **given: Iterable[Token]) -> Iterator[Token]:
        """ast.dump will not do: each version of Python adds fields, which start empty."""
        is_top = node in self.statements.get(getattr(node, "name", None) or "?", ())
        yield f"{type(node).__name__}("
        for name, value in ast.iter_fields(node):
            if name not in _UNREAD_FIELDS and not (is_top and name == "name"):
                tokens = [] if value is None else list(given[name] if name in given else self.tokens(value, scope))
                if tokens and all(isinstance(token, Switch) and not token.off for token in tokens):
                    yield from (token._replace(on=(f"{name}[", *token.on, "]")) for token in cast(list[Switch], tokens))
                elif tokens:
                    yield from (f"{name}[", *tokens, "]")
        yield ")"

    def _members(self, node: ast.ClassDef, scope: Scope) -> Iterator[Token]:
        has_options = any(_is_settings(self.target(base, scope)) for base in node.bases)
        for member in node.body:
            if self._only_reports(member, scope):
                continue
            words = [Word(name) for name in _bindings([member])]
            if not isinstance(member, ast.AnnAssign):
                yield from (*words, *self.tokens(member, scope))
                continue
            # A field's class may be built from its annotation alone, as pydantic does.
            named = (self.target(part, scope) for part in ast.walk(member.annotation))
            classes = [each for each in named if isinstance(_statement(each), ast.ClassDef)]
            tokens = (*words, *cast(list[Definition], classes), *self.tokens(member.value, scope))
            yield from [Switch(words[0].text, _joined(tokens))] if has_options and _is_off(member.value) else tokens


@cache
def _module(name: str) -> _Module | None:
    return _Module(name, path) if (path := _source_file(name)) else None


@cache
def _located(dotted: str) -> Definition | str:
    owner, _, name = dotted.rpartition(".")
    if _source_file(dotted) or not (module := _module(owner)):
        return dotted
    if name in module.statements:
        return Definition(owner, name)
    return _located(module.imports[name]) if name in module.imports else owner


def _home(definition: Definition) -> _Module:
    return cast(_Module, _module(definition.module))


def _statement(target: Definition | str | None) -> ast.stmt | None:
    """The only statement that defines it."""
    found = _home(target).statements[target.name] if isinstance(target, Definition) else []
    return found[0] if len(found) == 1 else None


@cache
def _is_inert(target: Definition | str | None) -> bool:
    marks = getattr(_statement(target), "decorator_list", ())
    return any(_home(cast(Definition, target)).target(mark, {}) == _INERT for mark in marks)


def _is_settings(target: Definition | str | None) -> bool:
    bases = getattr(_statement(target), "bases", ())
    return target == _SETTINGS or any(_is_settings(_home(cast(Definition, target)).target(base, {})) for base in bases)


@cache
def _entries(target: Definition | str | None) -> dict[str, ast.expr]:
    """Those of a table of `Kinds`, if `target` is one and is written out in full."""
    match _statement(target):
        case ast.AnnAssign(annotation=ast.Subscript(value=marker), value=ast.Dict(keys=keys, values=values)):
            is_table = _home(cast(Definition, target)).target(marker, {}) == _KINDS
            if is_table and all(isinstance(key, ast.Constant) for key in keys):
                return {str(cast(ast.Constant, key).value): value for key, value in zip(keys, values, strict=True)}
    return {}


def _joined(tokens: Iterable[Token]) -> tuple[Token, ...]:
    groups = itertools.groupby(tokens, key=lambda token: isinstance(token, str))
    return tuple(token for is_text, group in groups for token in (["".join(map(str, group))] if is_text else group))


@cache
def tokens_of(part: Definition | Lookup) -> tuple[Token, ...]:
    if isinstance(part, Definition):
        return _joined(_home(part).tokens(_home(part).statements.get(part.name, []), {}))
    home, entries = _home(part.table), sorted(_entries(part.table).items())
    return tuple(Switch(key, _joined([Word(key), *home.tokens(value, {})])) for key, value in entries)


@cache
def modules_run_by(module: str) -> frozenset[str]:
    """Itself, and those of ours that importing it runs."""
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found and (read := _module(name)):
            found.add(name)
            waiting += [*read.imported, name.rpartition(".")[0]]
    return frozenset(found)
