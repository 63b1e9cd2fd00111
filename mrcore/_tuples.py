"""Named tuples as `typing` declares them. It compiles code for each, which would take a fifth of mrcore's start."""

from operator import itemgetter
from typing import TYPE_CHECKING

__all__ = ["NamedTuple"]

if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class Declared(type):
        def __new__(cls, name, bases, body):
            return super().__new__(cls, name, bases, body | {"__slots__": ()})

        def __init__(cls, name, bases, body):
            if fields := tuple(cls.__annotations__):
                cls._fields, cls._field_defaults = fields, {field: body[field] for field in fields if field in body}
            for place, field in enumerate(fields):
                setattr(cls, field, property(itemgetter(place)))

    class NamedTuple(tuple, metaclass=Declared):
        """It leaves the checking of its arguments to mypy."""

        def __new__(cls, /, *values, **named):
            if left := cls._fields[len(values) :]:
                values += tuple(map((cls._field_defaults | named).__getitem__, left))
            return tuple.__new__(cls, values)

        _make = classmethod(tuple.__new__)

        def _replace(self, /, **changes):
            return tuple.__new__(type(self), map(changes.get, self._fields, self))

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            return type(self).__name__ + tuple.__repr__(self)
