from typing import Any

from hasten import native
from hasten._dropin.adapter import Adapter, Reject
from hasten._dropin.validation import validate
from hasten._dropin.versions import fitting
from hasten._runtime.spread import Spread
from hasten._runtime.tables import is_sparse

adapter = Adapter(parameters="norm copy", composites="fit_transform")
_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": "numeric"}


@adapter.replaces
@fitting
def fit(self: Any, X: Any, y: Any = None) -> Any:
    X = validate(self, X, reset=True, keeps_integers=True, **_INPUT)
    # Checking the indices too would take as long again, and `transform` does that.
    if not isinstance(X, Spread) and X.dtype.kind == "f":
        native.check_finite(X.data[None, : X.nnz] if is_sparse(X) and X.nnz else X)
    return self


@adapter.replaces
def transform(self: Any, X: Any, copy: bool | None = None) -> Any:
    if self.norm not in ("l1", "l2", "max"):
        raise Reject
    in_place = not (self.copy if copy is None else copy)
    X = validate(self, X, reset=False, force_writeable=in_place, **_INPUT)
    return native.normalize(X, norm=self.norm, in_place=in_place)
