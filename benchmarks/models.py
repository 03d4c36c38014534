"""The models that are measured: those that are built here, and those in a folder."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from measuring import isolated

BUILT = Path(__file__).parents[1] / "build" / "benchmarks"
APPLICATIONS = ("ResNet50", "MobileNetV2", "InceptionV3", "EfficientNetB0")
DIALECTS = {".pb": "tf", ".onnx": "onnx"}
WEIGHT_BYTES = 1024


class Case(NamedTuple):
    name: str
    path: Path
    inputs: dict

    @property
    def dialect(self):
        return DIALECTS[self.path.suffix]


def in_folder(folder):
    """Its binary GraphDefs and ONNX files, and those that a `case.json` one level down names."""
    cases = []
    for path in sorted(folder.iterdir()):
        if (path / "case.json").is_file():
            described = json.loads((path / "case.json").read_text("utf-8"))
            cases.append(Case(path.name, path / described["model"], described.get("inputs", {})))
        else:
            cases.append(Case(path.stem, path, {}))
    return [case for case in cases if case.path.suffix in DIALECTS]


def light_onnx_models():
    folder = Path(find_spec("onnx").origin).parent / "backend" / "test" / "data" / "light"
    return [case for case in in_folder(folder) if case.dialect == "onnx"]


def keras_application(name):
    """Frozen on first use, and kept in build/."""
    path = BUILT / f"{name}.pb"
    if not path.exists():
        frozen = isolated(_frozen, name)
        if frozen is None:
            raise SystemExit(f"cannot build {name}")
        BUILT.mkdir(parents=True, exist_ok=True)
        path.write_bytes(frozen)
    return Case(name, path, {"image": ["batch", "h", "w", 3]})


def _frozen(name):
    """Without its weights, as copying those would be most of what every tool does."""
    import keras
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = getattr(keras.applications, name)(weights=None, include_top=False)
    image = tf.TensorSpec([None, None, None, 3], name="image")
    traced = tf.function(lambda image: model(image), autograph=False).get_concrete_function(image)
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    for node in graph.node:
        if node.op == "Const" and len(node.attr["value"].tensor.tensor_content) > WEIGHT_BYTES:
            node.attr["value"].tensor.ClearField("tensor_content")
    return graph.SerializeToString()
