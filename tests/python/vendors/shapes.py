"""Checks JSON against the request types of the openai and anthropic packages."""

import collections.abc
import functools
import types
import typing

import typing_extensions as extensions

from .model import Refusal

WRAPPERS = (extensions.Required, extensions.NotRequired, extensions.Annotated)
LISTS = (list, collections.abc.Iterable, collections.abc.Sequence)


class Mismatch(Refusal):
    def __init__(self, path, message, is_other_kind=False):
        super().__init__(f"{'.'.join(map(str, path))}: {message}")
        # Of a union's failures, the one that got furthest names the fault.
        self.depth = len(path) - is_other_kind * 1.5


@functools.cache
def fields(shape):
    return extensions.get_type_hints(shape, include_extras=True)


class Shapes:
    """`optional` and `extra` name, by type, where the API takes more than its SDK says."""

    def __init__(self, optional=None, extra=None):
        self.optional, self.extra = optional or {}, extra or {}

    def check(self, value, shape, path=()):
        origin, arguments = typing.get_origin(shape), typing.get_args(shape)
        if origin in WRAPPERS:
            self.check(value, arguments[0], path)
        elif origin in (typing.Union, types.UnionType):
            self.check_union(value, arguments, path)
        elif origin is typing.Literal:
            if value not in arguments:
                is_tag = path[-1] in ("type", "role")
                raise Mismatch(path, f"{value!r} is not one of {arguments}", is_tag)
        elif origin in LISTS:
            self.check(value, list, path)
            for index, item in enumerate(value):
                self.check(item, arguments[0], (*path, index))
        elif origin is dict:
            self.check(value, dict, path)
            for key, item in value.items():
                self.check(item, arguments[1], (*path, key))
        elif extensions.is_typeddict(shape):
            self.check(value, dict, path)
            self.check_fields(value, shape, path)
        elif not isinstance(value, (int, float) if shape is float else shape):
            message = f"expected {shape.__name__}, not {value!r:.60}"
            raise Mismatch(path, message, is_other_kind=True)

    def check_union(self, value, shapes, path):
        failures = []
        for shape in shapes:
            try:
                return self.check(value, shape, path)
            except Mismatch as failure:
                failures.append(failure)
        raise max(failures, key=lambda failure: failure.depth)

    def check_fields(self, value, shape, path):
        known = fields(shape) | self.extra.get(shape.__name__, {})
        for key in sorted(value, key=lambda key: key not in ("type", "role")):
            if key not in known:
                raise Mismatch((*path, key), "unknown field", key in ("type", "role"))
            self.check(value[key], known[key], (*path, key))
        optional = self.optional.get(shape.__name__, ())
        for key, hint in known.items():
            is_required = typing.get_origin(hint) is extensions.Required
            if is_required and key not in value and key not in optional:
                raise Mismatch((*path, key), "required", key in ("type", "role"))
