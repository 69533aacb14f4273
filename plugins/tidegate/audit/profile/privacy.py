"""Guesses which columns are about people. A draft is committed and shared, so doubt counts as yes."""

import re
from collections.abc import Iterable

from tidegate.ingest.files import column_name

_PEOPLE = (
    "customer|client|user|member|person|employee|patient|student|contact|owner|author|manager|agent|rep|driver|buyer"
    "|seller|holder|assignee|recipient|sender|doctor|teacher|guest|staff|salesperson|reviewer|approver"
)
_PERSONAL_NAME = re.compile(
    rf"^name$|(^|_)(({_PEOPLE}|first|last|middle|full|given|family|maiden|nick|sur)_?name|e_?mail|(tele)?phone|tel"
    r"|mobile|fax|address|street|postal|post_?code|zip(code)?|(date_of_)?birth(day|date)?|dob|ssn|sin|passport|iban"
    r"|(card|account|licen[cs]e)_(number|no)|ip|password|secret|token|api_key|salary|diagnosis"
    r"|nom|prénom|prenom|courriel|adresse|氏名|名前|住所)\d*($|_)"
)
_DOUBTFUL_NAME = re.compile(rf"(^|_)({_PEOPLE}|name|by|who|login|account|lat|latitude|lon|lng|longitude)s?($|_)")
#: An e-mail address, a phone number, or an identity or card number in groups. DuckDB matches it against every value.
PERSONAL_VALUE = (
    r"[^@\s]@[^@\s]+\.[A-Za-z]|^\+[0-9]{1,3}[ (-][0-9 ()-]{7,}$|(^|[^0-9])[0-9]{3}[ )-]+[0-9]{2,4}[ -][0-9]{3,4}$"
    r"|^[0-9]{4}([ -][0-9]{4}){3}$"
)


def is_personal_name(column: str) -> bool:
    return bool(_PERSONAL_NAME.search(column_name(column)))


def is_doubtful(column: str, members: Iterable[str]) -> bool:
    """Too unsure to mask the column, and too unsure to write its values down."""
    return bool(_DOUBTFUL_NAME.search(column_name(column))) or any(map(_could_name_someone, members))


def _could_name_someone(value: str) -> bool:
    words = re.split(r"[\s,.]+", value.strip(" ."))
    capitalised = sum(word[:1].isalpha() and not word[0].islower() for word in words)
    is_name = 2 <= len(words) <= 4 and capitalised >= max(2, len(words) - 1)
    return is_name or bool(re.search(r"[0-9]{5}|^[0-9]+ \w|^[a-z]+\.[a-z]+$", value)) or len(value) > 100
