"""How a verb declares its arguments: as parameters of its function, each annotated with the form that it is typed in.

def archive(call: Call, summary: Annotated[str, Word("What the entries were about")]) -> Result:
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from workfaced.errors import Refusal

# The largest that every JSON reader takes exactly.
Number = Annotated[int, Meta(ge=0, le=1 << 53)]


class Form(Struct, frozen=True):
    help: str
    # Every text passes the gate to disk, unless its verb keeps none of it and says so here.
    is_stored: bool = True
    is_positional: ClassVar[bool] = True


class Word(Form, frozen=True):
    """One word in a shell. In a host it takes the rest of the line, if it is the last."""


class Words(Form, frozen=True):
    """Any number of words, joined with spaces."""


class Body(Form, frozen=True):
    """Standard input in a shell, and what follows `=` in a host."""


class Option(Form, frozen=True):
    """`--name N`."""

    is_positional = False


class FileOption(Option, frozen=True, kw_only=True):
    """`--flag FILE`. It is not offered to the agent."""

    flag: str


class Switch(Form, frozen=True):
    """`--name`. Only one that `is_in_tool` is offered to the agent."""

    is_in_tool: bool = False
    is_positional = False


class Internal(Form, frozen=True):
    """Never typed: only our own CLI sends it."""

    is_positional = False


class Argument(Struct, frozen=True):
    name: str
    form: Form
    type: Any
    is_optional: bool

    @property
    def usage(self) -> str:
        placeholder = "N" if self.is_number else self.name.upper()
        forms = {
            Word: placeholder,
            Words: f"{placeholder}...",
            Body: f"<{placeholder}",
            Option: f"--{self.name} {placeholder}",
            FileOption: f"--{self.flag} FILE",
            Switch: f"--{self.name}",
        }
        written = forms[type(self.form)]
        return f"[{written}]" if self.is_optional else written

    @property
    def flag(self) -> str:
        return self.form.flag if isinstance(self.form, FileOption) else self.name

    @property
    def is_number(self) -> bool:
        return Number in (self.type, *get_args(self.type))

    @property
    def is_in_tool(self) -> bool:
        return (
            self.form.is_in_tool if isinstance(self.form, Switch) else not isinstance(self.form, Internal | FileOption)
        )


class BadArgument(Refusal):
    pass


def declared_by(function: Callable[..., object]) -> list[Argument]:
    """Return the arguments of a verb's function, which are its parameters after the first."""
    arguments = []
    for parameter in list(inspect.signature(function).parameters.values())[1:]:
        if get_origin(parameter.annotation) is not Annotated:
            raise TypeError(f"The parameter `{parameter.name}` of {function.__name__} has no form")
        kind, *metadata, form = get_args(parameter.annotation)
        kind = Annotated[kind, *metadata] if metadata else kind
        arguments.append(Argument(parameter.name, form, kind, is_optional=parameter.default is not parameter.empty))
    return arguments


def convert(argument: Argument, given: Mapping[str, object]) -> object:
    """Return the given value as the argument's type. Raises BadArgument if it is not one."""
    try:
        return msgspec.convert(given[argument.name], argument.type, strict=False)
    except msgspec.ValidationError as error:
        wanted = "a whole number" if argument.is_number else str(error).lower().removeprefix("expected ")
        raise BadArgument(f"`{argument.name}` must be {wanted}.") from None
