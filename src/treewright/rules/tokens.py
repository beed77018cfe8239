"""Cutting typed rules into statements, and those into phrases, keywords and signs."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from treewright.errors import DataError
from treewright.export.words import KEYWORDS

MOST_TEXT = 20_000_000

_SIGNS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "<>": "≠", "*": "×", "->": "→", "=>": "→"}
_TOKEN = re.compile(
    r"""(?P<space>\s+)|(?P<comment>\#.*)
    |(?P<quoted>"(?:[^"\\]|\\.)*+"|“[^”]*+”|'[^']*+'(?!\w))
    |(?P<sign><=|>=|==|!=|<>|->|=>|[≤≥<>=≠{}()\[\],×*→;])
    |(?P<word>-?\d+\ days?,\ [\d:.]+|(?:(?!->|!=)[^\s"“\#≤≥<>=≠{}()\[\],×*→;])+)
    |(?P<stray>.)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|.)")


class Token(NamedTuple):
    """Words that run together are one phrase. A sign may be a keyword."""

    kind: Literal["phrase", "quoted", "sign"]
    text: str
    start: int
    end: int


class Statement(NamedTuple):
    """One rule's tokens, with the line that they are from."""

    number: int
    line: str
    tokens: list[Token]


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return (
        chr(int(code[1:], 16))
        if len(code) > 1
        else {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)
    )


def statements(text: str) -> Iterator[Statement]:
    """Yield the statements of some text. Each ends with its line, or at a semicolon."""
    if len(text) > MOST_TEXT:
        raise DataError(f"The rules pass the limit of {MOST_TEXT:,} characters. Use fewer.")
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        tokens: list[Token] = []
        for match in _TOKEN.finditer(line):
            kind, own = match.lastgroup, match[0]
            if kind == "stray":
                raise DataError(f"Line {number}: a quote is not closed. Close it on the same line.")
            if own == ";":
                yield from [Statement(number, line, tokens)] if tokens else []
                tokens = []
            elif kind == "quoted":
                inner = _ESCAPE.sub(_unescaped, own[1:-1]) if own[0] == '"' else own[1:-1]
                tokens.append(Token("quoted", inner, *match.span()))
            elif kind == "sign" or (kind == "word" and own.lower() in KEYWORDS):
                tokens.append(Token("sign", _SIGNS.get(own, own.lower()), *match.span()))
            elif kind == "word":
                joins = tokens and tokens[-1].kind == "phrase"
                start = tokens.pop().start if joins else match.start()
                tokens.append(Token("phrase", "", start, match.end()))
        yield from [Statement(number, line, tokens)] if tokens else []
