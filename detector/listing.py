"""The detections as JSON values, for `redshank detections` and the manual."""

import inspect
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from detector.catalogue import Catalogue
from detector.detection import Detection


def describe_all(catalogue: Catalogue, segment: str | None) -> list[dict[str, Any]]:
    settings = catalogue.settings(segment)
    return [
        _describe(detection, settings[name]) | {"plugin": str(catalogue.files.get(name, "")) or None}
        for name, detection in catalogue.detections.items()
    ]


def _describe(detection: type[Detection], settings: Detection.Settings) -> dict[str, Any]:
    values = settings.model_dump(mode="json")
    return {
        "name": detection.name,
        "description": _text(detection.__doc__),
        "kind": detection.kind,
        "layer": detection.layer,
        "rules": detection.rules or (detection.name,),
        "enabled": settings.enabled,
        "settings": {
            key: {"value": values[key], "default": _default(field), "description": field.description or ""}
            for key, field in type(settings).model_fields.items()
        },
        "exceptions": {
            name: {"counts": method.counts, "description": _text(method.__doc__)}
            for name, method in detection.marked("counts").items()
        },
        "lookalikes": {
            name: {"may_be": method.may_be, "description": _text(method.__doc__)}
            for name, method in detection.marked("may_be").items()
        },
    }


def _default(field: FieldInfo) -> Any:
    return None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))


def _text(docstring: str | None) -> str:
    return " ".join(inspect.cleandoc(docstring or "").split())
