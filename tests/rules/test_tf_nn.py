"""Neural-network and image rules that verification cannot reach, checked in small graphs.

Their ops read encoded files, or run only in graphs of an old version or in Grappler's output.
"""

import struct

import numpy as np
import pytest

import shapewright

tf = pytest.importorskip("tensorflow")

GIF_FRAME = b"\x2c\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
WEBP = b"RIFF\x1a\0\0\0WEBPVP8L\x0d\0\0\0\x2f\0\0\0\x10\x07\x10\x11\x11\x88\x88\xfe\x07\0"


def encoded(kind):
    pixels = np.zeros((4, 5, 3), np.uint8)
    bmp_header = b"BM" + struct.pack("<IIIIiiHH", 102, 0, 54, 40, 4, 4, 1, 24)
    return {
        "png": tf.io.encode_png(pixels).numpy(),
        "jpeg": tf.io.encode_jpeg(pixels).numpy(),
        "bmp": bmp_header + bytes(24 + 48),
        "gif": b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff" + 2 * GIF_FRAME + b";",
        "webp": WEBP,
        "wav": tf.audio.encode_wav(np.zeros((5, 2), np.float32), 8000).numpy(),
    }[kind]


def attribute(value):
    proto = tf.compat.v1.AttrValue
    if isinstance(value, list):
        items = [attribute(item) for item in value]
        field = items[0].WhichOneof("value")
        return proto(list=proto.ListValue(**{field: [getattr(item, field) for item in items]}))
    if isinstance(value, tf.DType):
        return proto(type=value.as_datatype_enum)
    if isinstance(value, str):
        return proto(s=value.encode())
    return proto(**{{bool: "b", int: "i", float: "f"}[type(value)]: value})


def checked(op, inputs, attrs, producer=None):
    """The inferred shapes of one op's outputs, which a real run must agree with.

    A size that the inputs' shapes leave open is None, and so is an unknown rank.
    """
    with tf.Graph().as_default() as graph:
        names = [tf.constant(value).op.name for value in inputs]
    model = graph.as_graph_def()
    model.node.add(name="y", op=op, input=names, attr={k: attribute(v) for k, v in attrs.items()})
    model.versions.producer = producer or model.versions.producer
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        [node] = tf.graph_util.import_graph_def(model, return_elements=["y"], name="")
        arrays = session.run(node.outputs)
    result = shapewright.infer(model)
    assert not result.errors
    shapes = []
    for tensor, array in zip(node.outputs, arrays, strict=True):
        said = result[tensor.name]
        assert said.dtype == array.dtype.name
        shapes.append(said.shape and tuple(n if isinstance(n, int) else None for n in said.shape))
        assert tf.TensorShape(shapes[-1]).is_compatible_with(array.shape)
    return shapes


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("op", "kind", "attrs", "expected"),
    [
        ("DecodeJpeg", "jpeg", {}, [None]),
        ("DecodeJpeg", "webp", {}, [None]),
        ("DecodeJpeg", "png", {"channels": 1}, [(None, None, 1)]),
        ("DecodePng", "png", {"channels": 4, "dtype": tf.uint16}, [None]),
        ("DecodeBmp", "bmp", {"channels": 4}, [None]),
        ("DecodeJxl", "png", {"channels": 1}, [(None, None, 1)]),
        ("DecodeGif", "gif", {}, [(None, None, None, 3)]),
        ("DecodeGif", "jpeg", {}, [(None, None, None, 3)]),
        ("DecodeWebP", "webp", {"channels": 4}, [None]),
        ("DecodeWebP", "png", {"channels": 4}, [None]),
        ("DecodeImage", "gif", {"channels": 3}, [None]),
        ("DecodeImage", "gif", {"channels": 3, "expand_animations": False}, [(None, None, 3)]),
        ("ExtractJpegShape", "jpeg", {"output_type": tf.int64}, [(3,)]),
        ("DecodeWav", "wav", {}, [(None, None), ()]),
        ("DecodeWav", "wav", {"desired_channels": 3, "desired_samples": 7}, [(7, 3), ()]),
    ],
)
def test_decoder(op, kind, attrs, expected):
    assert checked(op, [encoded(kind)], attrs) == expected


def test_a_cropped_jpeg_has_the_size_of_its_window_at_any_ratio():
    inputs = [encoded("jpeg"), [0, 0, 1, 2]]
    assert checked("DecodeAndCropJpeg", inputs, {"channels": 1, "ratio": 2}) == [(1, 2, 1)]


def test_a_webp_file_is_not_cropped():
    assert checked("DecodeAndCropJpeg", [encoded("webp"), [0, 0, 2, 2]], {}) == [None]


def test_a_consumer_tells_the_rank_of_a_decoded_image():
    with tf.Graph().as_default() as graph:
        image = tf.io.decode_jpeg(tf.compat.v1.placeholder(tf.string, []), channels=3)
        small = tf.image.resize(tf.cast(image, tf.float32), [8, 6])
    result = shapewright.infer(graph.as_graph_def())
    assert result[small.name].shape == (8, 6, 3)
    assert len(result[image.name].shape) == 3


IMAGE, CHANNELS = ones(2, 6, 5, 3), ones(3)
NORMALIZING = {"variance_epsilon": 0.1, "scale_after_normalization": True}
VOLUMES = [ones(2, 4, 5, 6, 3), ones(2, 2, 2, 3, 7), ones(2, 2, 2, 3, 7)]
HALVING = {"strides": [1, 2, 2, 2, 1], "padding": "VALID"}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("AdjustContrast", [IMAGE, 2.0, 0.0, 1.0], {}, [IMAGE.shape]),
        ("RandomCrop", [IMAGE[0], np.int64([4, 2])], {}, [(4, 2, 3)]),
        ("Conv3DBackpropInput", VOLUMES, HALVING, [(2, 4, 5, 6, 3)]),
        ("Conv3DBackpropFilter", VOLUMES, HALVING, [(2, 2, 2, 3, 7)]),
        ("BatchNormWithGlobalNormalization", [IMAGE, *[CHANNELS] * 4], NORMALIZING, [IMAGE.shape]),
        (
            "BatchNormWithGlobalNormalizationGrad",
            [IMAGE, *[CHANNELS] * 3, IMAGE],
            NORMALIZING,
            [IMAGE.shape, *[(3,)] * 4],
        ),
    ],
)
def test_op_of_an_old_graph(op, inputs, attrs, expected):
    assert checked(op, inputs, {"T": tf.float32, **attrs}, producer=1) == expected


def test_fused_convolution():
    attrs = {"T": tf.float32, "TArgs": [tf.float32], "num_args": 1, "fused_ops": ["BiasAdd"]}
    attrs |= {"strides": [1, 2, 1, 1], "padding": "VALID"}
    assert checked("_FusedConv2D", [IMAGE, ones(3, 2, 3, 8), ones(8)], attrs) == [(2, 2, 4, 8)]
