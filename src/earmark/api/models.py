"""The models that come with earmark."""

from dataclasses import dataclass

from earmark.model.file import read_model_file
from earmark.model.registry import bundled_names


@dataclass(frozen=True)
class BundledModel:
    name: str
    """What `earmark.load` and `--model` take."""
    labels: list[str]
    licence: str
    credit: str
    """The data that it was trained on."""


def available_models() -> list[BundledModel]:
    """List the bundled models, with their classes and licence.

    >>> "siren" in available_models()[0].labels
    True
    """
    specs = {name: read_model_file(name).spec for name in bundled_names()}
    return [BundledModel(name, list(spec.labels), spec.licence, spec.credit) for name, spec in specs.items()]
