"""Typed, validated settings, declared as class attributes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

from trustrec.errors import InputError, unknown
from trustrec.io.ids import canonical

Value = TypeVar("Value")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """One setting. Its type is its default's: bool, int, float, str, or a tuple of ids."""

    default: Any
    about: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    search: tuple[Any, ...] = ()
    """What tuning tries: the two ends of a range for a number, else the options."""

    def check(self, name: str, value: Any) -> Any:
        """The value in the setting's type. Text, as from a command line, is parsed."""
        if isinstance(self.default, bool):
            if str(value).lower() not in _FLAGS:
                raise InputError(f"Setting {name} must be true or false, not {value!r}.")
            return _FLAGS[str(value).lower()]
        if isinstance(self.default, str):
            if value not in self.choices:
                raise unknown(f"value of {name}", str(value), self.choices)
            return value
        if isinstance(self.default, tuple):
            ids = value.split(",") if isinstance(value, str) else value
            ids = [ids] if isinstance(ids, Real) else ids
            names = tuple(canonical(one) for one in ids if one != "")
            for one in names:
                if self.choices and one not in self.choices:
                    raise unknown(f"value of {name}", one, self.choices)
            return names
        return self._number(name, value)

    def _number(self, name: str, value: Any) -> float:
        whole = isinstance(self.default, Integral)
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        valid = number.is_integer() if whole else math.isfinite(number)
        if not valid or not self.low <= number <= self.high:
            kind = "a whole number" if whole else "a number"
            top = f"to {self.high:.12g}" if math.isfinite(self.high) else "up"
            limits = f" from {self.low:.12g} {top}" if math.isfinite(self.low) else ""
            raise InputError(f"Setting {name} must be {kind}{limits}, not {value!r}.")
        return int(number) if whole else number


def setting(*, default: Value, about: str, **limits: Any) -> Value:
    """Declare a setting; see `Setting` for the limits."""
    return cast(Value, Setting(default, about, **limits))


@dataclass_transform(kw_only_default=True, field_specifiers=(setting,))
class Configurable:
    """Takes its settings as keywords, and refuses any that it does not know."""

    declared: ClassVar[Mapping[str, Setting]] = {}

    def __init_subclass__(cls) -> None:
        own = {name: value for name, value in vars(cls).items() if isinstance(value, Setting)}
        cls.declared = {**own, **cls.declared, **own}  # a class's own settings come first

    def __init__(self, /, **settings: Any) -> None:
        for name in settings:
            if name not in self.declared:
                raise unknown("setting", name, self.declared)
        for name, declared in self.declared.items():
            setattr(self, name, declared.check(name, settings.get(name, declared.default)))

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared}

    @property
    def changed_settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        settings = self.settings.items()
        return {name: value for name, value in settings if value != self.declared[name].default}

    def __repr__(self) -> str:
        changed = ", ".join(f"{name}={value!r}" for name, value in self.changed_settings.items())
        return f"{type(self).__name__}({changed})"
