"""JSON in which JavaScript rounds nothing."""

import json
import operator
from collections.abc import Callable, Iterator
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from .fields import may_be_rounded


class NoId(int):
    """A large integer that is known to be no ID, and so stays a number."""


def exact(value: Any, change: Callable[[int], object] = str) -> Any:
    """Changes each integer that JavaScript would round. What holds none is returned as it is."""
    if type(value) is int:
        return change(value) if may_be_rounded(value) else value
    if not isinstance(value, dict | list | tuple):
        return value
    old = [item for _, item in value.items()] if isinstance(value, dict) else value
    new = [exact(item, change) for item in old]
    if all(map(operator.is_, old, new)):
        return value
    return dict(zip(value, new, strict=True)) if isinstance(value, dict) else new


class Exact(json.JSONEncoder):
    """Goes before another encoder among a class's bases."""

    def iterencode(self, o: Any, _one_shot: bool = False) -> Iterator[str]:
        return super().iterencode(exact(o), _one_shot)

    def default(self, o: Any) -> Any:
        return exact(super().default(o))


class JSONEncoder(Exact, DjangoJSONEncoder):
    """Writes an integer of 2^53 or more as a string."""
