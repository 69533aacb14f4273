"""Rewrites a pattern of RE2, DuckDB's library, in the part of the syntax on which Postgres and Java agree with it.

Left alone, `\\b` is a backspace to Postgres, `$` accepts a last newline in Java, and `\\d` takes any script's digits.
"""

import re

_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\u0001-\u007f",
    "blank": r"\t ",
    "cntrl": r"\u0001-\u001f\u007f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": _CLASSES["w"],
    "xdigit": "0-9A-Fa-f",
}
_WORD = f"[{_CLASSES['w']}]"
_EDGES = {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_ESCAPE = r"\\(?:[pP](?:\{[^}]*\}|.)|x\{[0-9A-Fa-f]{1,4}\}|x[0-9A-Fa-f]{2}|.)"
_MEMBER = rf"\[:\^?\w+:\]|{_ESCAPE}"
_TOKEN = re.compile(
    rf"\[\^?\]?(?:{_MEMBER}|[^\]])*\]|\\Q.*?(?:\\E|\Z)|{_ESCAPE}|\(\?(?:P?<\w+>|[\w-]*[:)])|\{{\d+(?:,\d*)?\}}|.",
    re.DOTALL,
)
_POSTGRES_MOST_REPEATS = 255


class NoEquivalent(ValueError):
    """Holds the piece of the pattern that the engine lacks."""


def rewritten(pattern: str, *, java: bool, whole: bool = False) -> str:
    """With `whole`, it must match all of the text."""
    leading = re.match(r"\(\?([ims]+)\)", pattern)
    flags, end = leading[1] if leading else "", r"\z" if java else "$"
    fixed = _EDGES | {
        ".": r"(?:[^\n]|\n)" if "s" in flags else r"[^\n]",
        "^": r"(?<![^\n])" if "m" in flags else "^",
        "$": r"(?![^\n])" if "m" in flags else end,
        r"\A": "^",
        r"\z": end,
        "{": r"\{",
        "(?:": "(?:",
    }
    tokens = _TOKEN.findall(pattern, leading.end() if leading else 0)
    body = "".join(fixed.get(token) or _token(token, java) for token in tokens)
    return ("(?i)" if "i" in flags else "") + (f"^(?:{body}){end}" if whole else body)


def _token(token: str, java: bool) -> str:
    if token.startswith("[") and len(token) > 1:
        opening = "[^" if token.startswith("[^") else "["
        members = re.findall(f"{_MEMBER}|.", token[len(opening) : -1], re.DOTALL)
        return opening + "".join(_member(member, java) for member in members) + "]"
    if token.startswith(r"\Q"):
        return re.escape(token[2:].removesuffix(r"\E"))
    if token.startswith("\\"):
        ranges = _CLASSES.get(token[1:].lower())
        return f"[{'^' if token[1].isupper() else ''}{ranges}]" if ranges else _escape(token, java)
    if token.startswith("(?") and token.endswith(">"):
        return "("
    repeats = map(int, re.findall(r"\d+", token)) if token.startswith("{") else ()
    if not java and (token.startswith("(?") or any(count > _POSTGRES_MOST_REPEATS for count in repeats)):
        raise NoEquivalent(token)
    return token


def _member(member: str, java: bool) -> str:
    if member.startswith("[:"):
        if member[2:-2] not in _POSIX:
            raise NoEquivalent(member)
        return _POSIX[member[2:-2]]
    if member.startswith("\\"):
        return _CLASSES.get(member[1:]) or _escape(member, java)
    return f"\\{member}" if member in "[]&" else member


def _escape(token: str, java: bool) -> str:
    letter = token[1:2]
    if letter == "x" and len(token) > 2:
        return rf"\u{token[2:].strip('{}'):0>4}"
    if letter in ("p", "P") and java:
        return rf"\{letter}{{{token[2:].strip('{}')}}}"
    if letter == "v":
        return r"\u000b"
    if letter.isalnum() and letter not in "afnrtDSW":
        raise NoEquivalent(token)
    return token
