"""Gives a function the signature that Typer builds a command from, for options that are known only at run time."""

from collections.abc import Callable, Iterable
from inspect import Parameter, Signature
from typing import Any

REQUIRED = Parameter.empty


def parameter(name: str, annotation: Any, default: object = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def declare(function: Callable[..., None], parameters: Iterable[Parameter]) -> Callable[..., None]:
    signature = Signature(list(parameters))
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__annotations__ = {name: it.annotation for name, it in signature.parameters.items()}
    return function
