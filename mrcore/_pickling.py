"""Pickling of the values that have no native form."""

import pickle
from typing import Any

load_value = pickle.loads


def dump_value(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        return dump_with_code(value)


def dump_with_code(value: Any) -> bytes:
    """Also takes lambdas, and classes that another process could not import."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))
