"""The clusters' names as an array that can be indexed by labels."""

from typing import Any

import numpy as np

NO_CLUSTER = "(no cluster)"


class ClusterNames(np.ndarray):
    """An array in which the index -1, an unassigned text's label, is no cluster's name."""

    @classmethod
    def of(cls, names: list[str]) -> "ClusterNames":
        return np.array(names, object).view(cls)

    def __getitem__(self, index: Any) -> Any:
        plain = self.view(np.ndarray)
        if isinstance(index, slice | tuple) or np.asarray(index).dtype.kind not in "iu":
            return plain[index]
        labels = np.asarray(index)
        # Any other index that is out of range still fails.
        found = plain[np.where(labels == -1, 0, labels)]
        return np.where(labels == -1, NO_CLUSTER, np.asarray(found, object))[()]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        return result.view(np.ndarray) if isinstance(result, ClusterNames) else result

    def take(self, indices: Any, *args: Any, **kwargs: Any) -> Any:
        return self[np.asarray(indices)]

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __str__(self) -> str:
        return str(self.view(np.ndarray))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).of, (self.tolist(),)
