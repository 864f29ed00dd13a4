"""Models from the bytes of XGBoost's, LightGBM's and CatBoost's files."""

import json
import math
from typing import Any

from hasten import native
from hasten.trees._model import Model, model_of
from hasten.trees._schema import Schema


def from_bytes(
    content: bytes,
    end: int | None = None,
    classes: Any = None,
    missing: float = math.nan,
    is_own: bool = False,
) -> Model:
    """The other arguments are what a live model knows beyond its file."""
    file = native.read_model(content)
    names, notes = file.feature_names, file.notes
    if file.library == "xgboost":
        schema = Schema(
            "hasten" if is_own else "xgboost",
            names,
            file.categorical_features,
            file.categories,
            takes_frame_codes=not is_own and (bool(file.categorical_features) or not names),
            missing=missing,
        )
    elif file.library == "lightgbm":
        schema = _lightgbm_schema(names, notes.get("pandas_categorical"))
    else:
        schema = Schema("catboost", names if all(names) else [], file.categorical_features)
        classes = _catboost_classes(notes, file) if classes is None else classes
    return model_of(file.model, schema, end, classes)


def _parsed(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f'the model file is damaged: "{name}" is not JSON') from error


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)


def _lightgbm_schema(names: list[str], note: str | None) -> Schema:
    labels = [] if note is None else _parsed(note, "pandas_categorical")
    if labels is not None and not (isinstance(labels, list) and all(map(_is_flat_list, labels))):
        raise ValueError('the model file is damaged: "pandas_categorical" is not lists of labels')
    is_named = names != [f"Column_{j}" for j in range(len(names))]
    return Schema(
        "lightgbm",
        names if is_named else [],
        labels=dict(enumerate(labels or [])),
        takes_frame_codes=labels is None,
    )


def _catboost_classes(notes: dict[str, str], file: native.ModelFile) -> Any:
    note = _parsed(notes.get("class_params", "{}"), "class_params")
    if not isinstance(note, dict) or file.objective in ("MultiLogloss", "MultiCrossEntropy"):
        return None
    if _is_flat_list(names := note.get("class_names")) and names:
        return names
    if note.get("classes_count"):
        return range(max(file.model.n_outputs, 2))
    return labels if _is_flat_list(labels := note.get("class_to_label")) and labels else None
