"""A hash of the definitions that a job can reach. docs/architecture.md says what counts and what does not."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from typing import Any

from koopmake.settings import inert
from koopmake.storage.definitions import Definition, Lookup, Switch, Token, Word, modules_run_by, tokens_of


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def words_in(settings: Any) -> frozenset[str]:
    """Every key and text in settings that have been dumped as JSON."""
    if isinstance(settings, dict):
        return words_in([*settings, *settings.values()])
    if isinstance(settings, list | tuple):
        return frozenset().union(*map(words_in, settings))
    return frozenset([settings] if isinstance(settings, str) else ())


class _Walk:
    """Definitions are numbered in the order in which they are met, so that neither names nor places count."""

    def __init__(self, roots: Iterable[Definition], words: frozenset[str]) -> None:
        self.words, self.text = words, list[str]()
        self.mentioned, self.skipped = set[str](), set[str]()
        self.numbers: dict[Definition | Lookup, int] = {}
        self.waiting: list[Definition | Lookup] = []
        self._read(roots)
        modules: set[str] = set()
        while self.waiting:
            part = self.waiting.pop()
            self._read([f"\n{self.numbers[part]}:", *tokens_of(part)])
            modules |= modules_run_by((part if isinstance(part, Definition) else part.table).module)
            if not self.waiting:
                on_import = (Definition(module, "") for module in sorted(modules))
                self._read(each for each in on_import if tokens_of(each) and each not in self.numbers)

    def _read(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            if isinstance(token, str):
                self.text.append(token)
            elif isinstance(token, Word):
                self.mentioned.add(token.text)
                self.text.append(ascii(token.text))
            elif isinstance(token, Switch):
                if token.word not in self.words:
                    self.skipped.add(token.word)
                self._read(token.on if token.word in self.words else token.off)
            else:
                if token not in self.numbers:
                    self.numbers[token] = len(self.numbers)
                    self.waiting.append(token)
                self.text.append(f"<{self.numbers[token]}>")


@inert
@cache
def code_fingerprint(roots: tuple[Any, ...], words: frozenset[str] = frozenset()) -> str:
    """Of top-level functions and classes, when they run with settings that hold `words`."""
    definitions = [Definition(root.__module__, root.__qualname__) for root in roots]
    if strays := [each for each in definitions if not tokens_of(each)]:
        raise ValueError(f"{strays[0]} should be a top-level definition of this package.")
    while True:
        walk = _Walk(definitions, words)
        # The code that was reached may itself name an entry, or switch an option on.
        if not (woken := walk.mentioned & walk.skipped):
            return digest_of("".join(walk.text))
        words |= woken
