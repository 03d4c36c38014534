"""Writes the example models, with seeded random weights. Needs the `tf` extra."""

from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper, numpy_helper
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

HERE = Path(__file__).parent


def unet(depth=4, width=4):
    """A U-Net whose skip connections line up only if the image halves evenly `depth` times."""
    random, nodes, weights = np.random.default_rng(0), [], []

    def add(op, name, *inputs, **attrs):
        nodes.append(helper.make_node(op, inputs, [name], name=name, **attrs))
        return name

    def kernel(name, *shape):
        values = random.normal(0, 0.2, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"{name}/weight"))
        return weights[-1].name

    def block(name, x, channels):
        x = add("Conv", f"{name}/conv", x, kernel(name, width, channels, 3, 3), pads=[1] * 4)
        return add("Relu", f"{name}/relu", x)

    x, skips = "image", []
    for level in range(1, depth + 1):
        skips.append(block(f"down{level}", x, 3 if level == 1 else width))
        x = add("MaxPool", f"down{level}/pool", skips[-1], kernel_shape=[2, 2], strides=[2, 2])
    x = block("bottom", x, width)
    for level in range(depth, 0, -1):
        name = f"up{level}/upsample"
        x = add("ConvTranspose", name, x, kernel(name, width, width, 2, 2), strides=[2, 2])
        x = block(f"up{level}", add("Concat", f"up{level}/join", x, skips.pop(), axis=1), 2 * width)
    add("Sigmoid", "mask", add("Conv", "logits", x, kernel("logits", 1, width, 1, 1)))

    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, "h", "w"])
    mask = helper.make_tensor_value_info("mask", onnx.TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(nodes, "unet", [image], [mask], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def patch_classifier():
    """Convolutions, then attention over their positions, frozen to a GraphDef."""
    tf.keras.utils.set_random_seed(0)
    layers = tf.keras.layers
    image = tf.keras.Input((None, None, 3))
    x = layers.Conv2D(8, 5, strides=2, activation="relu", name="stem")(image)
    x = layers.MaxPool2D(name="pool")(x)
    x = layers.Conv2D(16, 3, strides=2, padding="same", name="patches")(x)
    tokens = layers.Reshape((-1, 16), name="tokens")(x)
    x = layers.MultiHeadAttention(2, 8, name="attention")(tokens, tokens)
    scores = layers.Dense(10, name="head")(layers.GlobalAveragePooling1D(name="mean")(x))
    network = tf.keras.Model(image, [x, scores], name="net")
    traced = tf.function(lambda image: network(image)).get_concrete_function(
        tf.TensorSpec([None, None, None, 3], name="image")
    )
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    graph.ClearField("debug_info")
    for node in graph.node:
        node.ClearField("experimental_debug_info")
    return graph


if __name__ == "__main__":
    onnx.save(unet(), HERE / "unet.onnx")
    (HERE / "classifier.pb").write_bytes(patch_classifier().SerializeToString(deterministic=True))
