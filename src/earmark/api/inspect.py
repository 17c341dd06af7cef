"""The cost of an architecture or of a model file's network."""

from earmark.errors import ModelError
from earmark.model.file import read_model_file
from earmark.model.registry import model_path
from earmark.training.architectures import ARCHITECTURES
from earmark.training.cost import Cost, measure_cost

_URBANSOUND_CLASSES = 10


def cost_of(name: str) -> Cost:
    if name.lower() in ARCHITECTURES:
        return measure_cost(ARCHITECTURES[name.lower()], _URBANSOUND_CLASSES)
    if not model_path(name).exists():
        raise ModelError(f"{name}: neither a model file nor one of {', '.join(ARCHITECTURES)}")
    spec = read_model_file(name).spec
    if spec.architecture not in ARCHITECTURES:
        raise ModelError(f"{name}: this earmark has no architecture '{spec.architecture}'")
    return measure_cost(ARCHITECTURES[spec.architecture], len(spec.labels))
