"""The types of a kernel's parameters. Its PTX is compiled ahead of time for the types in its annotations."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import torch


class ArrayType(NamedTuple):
    """A C-contiguous array."""

    dtype: torch.dtype
    ndim: int


Array = Any  # NumPy's or torch's: see `arrays.py`. In a helper function, its type follows from the caller's.
Bool1d = Annotated[Any, ArrayType(torch.bool, 1)]
Bool2d = Annotated[Any, ArrayType(torch.bool, 2)]
Bool3d = Annotated[Any, ArrayType(torch.bool, 3)]
Byte1d = Annotated[Any, ArrayType(torch.uint8, 1)]
Byte2d = Annotated[Any, ArrayType(torch.uint8, 2)]
Byte3d = Annotated[Any, ArrayType(torch.uint8, 3)]
Float1d = Annotated[Any, ArrayType(torch.float32, 1)]
Float2d = Annotated[Any, ArrayType(torch.float32, 2)]
Float3d = Annotated[Any, ArrayType(torch.float32, 3)]
Float4d = Annotated[Any, ArrayType(torch.float32, 4)]
Int1d = Annotated[Any, ArrayType(torch.int64, 1)]
Int2d = Annotated[Any, ArrayType(torch.int64, 2)]
Word1d = Annotated[Any, ArrayType(torch.int32, 1)]
Word2d = Annotated[Any, ArrayType(torch.int32, 2)]

ParameterType = ArrayType | type[int] | type[float]


def parameter_types(body: Callable[..., None]) -> dict[str, ParameterType]:
    """The types of the parameters that follow the index, by name."""
    _index, *parameters = inspect.signature(body).parameters.values()
    types: dict[str, ParameterType] = {}
    for parameter in parameters:
        if parameter.annotation in (int, float):
            types[parameter.name] = parameter.annotation
        elif hasattr(parameter.annotation, "__metadata__"):
            (types[parameter.name],) = parameter.annotation.__metadata__
        else:
            raise TypeError(f"{body.__name__} must declare {parameter.name} as int, float or an array such as Float2d")
    return types
