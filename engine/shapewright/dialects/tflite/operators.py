"""The inputs, outputs and options of the ops that LiteRT has kernels for.

Its schema states neither an op's tensors nor which table of options goes with it.
"""

from typing import Any, Final, NamedTuple

from shapewright.dialects.tflite import schema

_NARROW: Final = ("int8", "uint8", "int16")
TYPES: Final = {
    "T": ("float32", "int32", "int64", "bool", *_NARROW),
    "N": ("float32", "int32", "int64", *_NARROW),
    "R": ("float32", *_NARROW),
    "W": ("float32", "int32"),
    "Z": ("int32", *_NARROW),
    "Q": _NARROW,
    "D": ("float16", *_NARROW),
    "J": ("int32", "int64"),
    "F": ("float32",),
    "I": ("int32",),
    "L": ("int64",),
    "U": ("uint64",),
    "B": ("bool",),
    "C": ("complex64",),
    "S": ("string",),
    "u": ("uint8",),
    "H": ("resource",),
    "V": ("float32", "int32", "int64"),
}
"""The letters of a signature. Tensors with the same letter have the same dtype.

`H` is a table from strings to int64, and `V` the tensor in a variable.
"""

# A signature has a letter for each tensor. After it, `?` marks an optional one, `...` a list, and
# `!` a state that the op updates. An output may instead have the dtype that an option names.
_LSTM_WEIGHTS = "F? F F F F? F F F F? F? F? F? F F F F? F?"
_BUILTIN: Final = {
    "ABS NEG SIGN SQUARE ZEROS_LIKE": ("N -> N", ""),
    "CEIL FLOOR ROUND COS SIN DENSIFY": ("F -> F", ""),
    "ELU EXP HARD_SWISH LOG LOGISTIC LOG_SOFTMAX RSQRT SQRT TANH": ("R -> R", ""),
    "RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1": ("R -> R", ""),
    "GELU": ("R -> R", "Gelu"),
    "LEAKY_RELU": ("R -> R", "LeakyRelu"),
    "SOFTMAX": ("R -> R", "Softmax"),
    "PRELU": ("R R -> R", ""),
    "L2_NORMALIZATION": ("F -> F", "L2Norm"),
    "LOCAL_RESPONSE_NORMALIZATION": ("F -> F", "LocalResponseNormalization"),
    "FAKE_QUANT": ("F -> F", "FakeQuant"),
    "CAST BITCAST": ("T -> output_dtype", ""),
    "QUANTIZE": ("R -> output_dtype", ""),
    "DEQUANTIZE": ("D -> F", ""),
    "COMPLEX_ABS IMAG REAL": ("C -> F", ""),
    "BUCKETIZE": ("W -> I", "Bucketize"),
    "ADD": ("N N -> N", "Add"),
    "SUB": ("N N -> N", "Sub"),
    "MUL": ("N N -> N", "Mul"),
    "DIV": ("W W -> W", "Div"),
    "FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE": ("N N -> N", ""),
    "POW": ("W W -> W", ""),
    "ATAN2": ("F F -> F", ""),
    "BITWISE_XOR RIGHT_SHIFT": ("Z Z -> Z", ""),
    "ADD_N": ("W... -> W", ""),
    "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL": ("T T -> B", ""),
    "LOGICAL_AND LOGICAL_OR": ("B B -> B", ""),
    "LOGICAL_NOT": ("B -> B", ""),
    "SELECT SELECT_V2": ("B T T -> T", ""),
    "SHAPE": ("T -> out_type", "Shape"),
    "RANK": ("T -> I", ""),
    "RESHAPE": ("T I? -> T", "Reshape"),
    "EXPAND_DIMS BROADCAST_TO TILE": ("T J -> T", ""),
    "SQUEEZE": ("T -> T", "Squeeze"),
    "BROADCAST_ARGS": ("J J -> J", ""),
    "TRANSPOSE REVERSE_V2": ("T I -> T", ""),
    "REVERSE_SEQUENCE": ("N J -> N", "ReverseSequence"),
    "FILL": ("J T -> T", ""),
    "RANGE": ("N N N -> N", ""),
    "ONE_HOT": ("J I T T -> T", "OneHot"),
    "PAD": ("N J -> N", ""),
    "PADV2": ("N J N? -> N", ""),
    "MIRROR_PAD": ("N J -> N", "MirrorPad"),
    "DILATE": ("N I N -> N", ""),
    "MATRIX_DIAG": ("N -> N", ""),
    "MATRIX_SET_DIAG": ("N N -> N", ""),
    "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL": ("I -> F", "Random"),
    "MULTINOMIAL": ("F I -> output_dtype", "Random"),
    "CONCATENATION": ("T... -> T", "Concatenation"),
    "PACK": ("N... -> N", "Pack"),
    "UNPACK": ("T -> T...", "Unpack"),
    "SPLIT": ("I N -> N...", "Split"),
    "SPLIT_V": ("N J I -> N...", "SplitV"),
    "SLICE": ("T J J -> T", ""),
    "STRIDED_SLICE": ("T I I I -> T", "StridedSlice"),
    "DYNAMIC_UPDATE_SLICE": ("T T J -> T", ""),
    "GATHER": ("T J -> T", "Gather"),
    "GATHER_ND": ("T J -> T", ""),
    "SCATTER_ND": ("I N I -> N", ""),
    "SPARSE_TO_DENSE": ("J J N N -> N", "SparseToDense"),
    "EMBEDDING_LOOKUP": ("I F -> F", ""),
    "EMBEDDING_LOOKUP_SPARSE": ("I I I F F -> F", "EmbeddingLookupSparse"),
    "HASHTABLE_LOOKUP": ("I I W -> W u", ""),
    "LSH_PROJECTION": ("F I F? -> I", "LSHProjection"),
    "SKIP_GRAM": ("S -> S", "SkipGram"),
    "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN": ("N I -> N", "Reducer"),
    "REDUCE_ALL REDUCE_ANY": ("B I -> B", "Reducer"),
    "ARG_MAX": ("T J -> output_type", "ArgMax"),
    "ARG_MIN": ("T J -> output_type", "ArgMin"),
    "CUMSUM": ("N I -> N", "Cumsum"),
    "SEGMENT_SUM": ("W I -> W", ""),
    "UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN": ("W I I -> W", ""),
    "UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_SUM": ("W I I -> W", ""),
    "TOPK_V2": ("N I -> N I", ""),
    "UNIQUE": ("N -> N idx_out_type", "Unique"),
    "WHERE": ("T -> L", ""),
    "NON_MAX_SUPPRESSION_V4": ("F F I F F -> I I", ""),
    "NON_MAX_SUPPRESSION_V5": ("F F I F F F -> I F I", ""),
    "CONV_2D": ("F F F -> F", "Conv2D"),
    "DEPTHWISE_CONV_2D": ("F F F? -> F", "DepthwiseConv2D"),
    "TRANSPOSE_CONV": ("I F F F? -> F", "TransposeConv"),
    "CONV_3D": ("F F F? -> F", "Conv3D"),
    "CONV_3D_TRANSPOSE": ("I F F F? -> F", "Conv3D"),
    "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D": ("R -> R", "Pool2D"),
    "REDUCE_WINDOW": ("N N L L L -> N", "ReduceWindow"),
    "RESIZE_BILINEAR": ("R I -> R", "ResizeBilinear"),
    "RESIZE_NEAREST_NEIGHBOR": ("R I -> R", "ResizeNearestNeighbor"),
    "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND": ("N I I -> N", ""),
    "SPACE_TO_DEPTH": ("N -> N", "SpaceToDepth"),
    "DEPTH_TO_SPACE": ("N -> N", "DepthToSpace"),
    "FULLY_CONNECTED": ("F F F? -> F", "FullyConnected"),
    "BATCH_MATMUL": ("R R -> R", "BatchMatMul"),
    "RFFT2D": ("F I -> C", ""),
    "RNN": ("F F F F F! -> F", "RNN"),
    "UNIDIRECTIONAL_SEQUENCE_RNN": ("F F F F F! -> F", "SequenceRNN"),
    "BIDIRECTIONAL_SEQUENCE_RNN": (
        "F F F F F! F F F F! F? F? F? -> F F?",
        "BidirectionalSequenceRNN",
    ),
    "SVDF": ("F F F F? F! -> F", "SVDF"),
    "LSTM": (f"F {_LSTM_WEIGHTS} F! F! F? F? F? F? -> F", "LSTM"),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (
        f"F {_LSTM_WEIGHTS} F! F! F? F? F? F? -> F",
        "UnidirectionalSequenceLSTM",
    ),
    "BIDIRECTIONAL_SEQUENCE_LSTM": (
        f"F {_LSTM_WEIGHTS} {_LSTM_WEIGHTS} F! F! F! F! {'F? ' * 9}-> F F?",
        "BidirectionalSequenceLSTM",
    ),
    "STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM": ("N N -> N", ""),
    "STABLEHLO_AND STABLEHLO_SHIFT_LEFT": ("Z Z -> Z", ""),
    "STABLEHLO_PAD": ("N N -> N", "StablehloPad"),
    "STABLEHLO_GATHER": ("N J -> N", "StablehloGather"),
    "STABLEHLO_RNG_BIT_GENERATOR": ("U -> U I", "StablehloRngBitGenerator"),
    "STABLEHLO_SCATTER": ("W J W -> W", "StablehloScatter"),
    "STABLEHLO_REDUCE_WINDOW": ("W W -> W", "StablehloReduceWindow"),
    "VAR_HANDLE": ("-> H", "VarHandle"),
    "READ_VARIABLE": ("V -> V", ""),
    "ASSIGN_VARIABLE": ("V W ->", ""),
    "HASHTABLE": ("-> H", "Hashtable"),
    "HASHTABLE_IMPORT": ("H S L ->", ""),
    "HASHTABLE_FIND": ("H S L -> L", ""),
    "HASHTABLE_SIZE": ("H -> L", ""),
    # These have no signature of their own, but that of a subgraph.
    "STABLEHLO_COMPOSITE": ("", "StableHLOComposite"),
    "STABLEHLO_CASE": ("", "StablehloCase"),
    "IF": ("", "If"),
    "WHILE": ("", "While"),
    "CALL_ONCE": ("", "CallOnce"),
}

# A custom op has a map of options, given here with a value of the right type for each.
_CUSTOM: Final[dict[str, tuple[str, dict[str, Any]]]] = {
    "AudioSpectrogram": ("F -> F", {"window_size": 0, "stride": 0}),
    "Mfcc": (
        "F I -> F",
        {"upper_frequency_limit": 0, "filterbank_channel_count": 0, "dct_coefficient_count": 0},
    ),
    "NumericVerify": ("Q F -> F", {}),
    "TFLite_Detection_PostProcess": (
        "F F F -> F F F F",
        {"max_detections": 0, "max_classes_per_detection": 0, "num_classes": 0}
        | {"use_regular_nms": False, "nms_iou_threshold": 0.0},
    ),
    "aeq.hadamard_rotation": ("F -> F", {"hadamard_size": 0, "random_binary_vector": ()}),
    "odml.scaled_dot_product_attention": ("F F F F -> F", {}),
    "odml.update_kv_cache": ("L F F -> F F", {"kv_cache_max": 0}),
    "odml.update_external_kv_cache": ("F F I F F -> F F", {}),
}


class Operator(NamedTuple):
    signature: str
    options: type | None
    """The schema's table, for a builtin op that has any options."""
    custom_options: dict[str, Any]


_TABLES: Final = {
    table.__name__.removesuffix("Options"): table
    for table in (*schema.OPTIONS.values(), *schema.MORE_OPTIONS.values())
}

OPERATORS: Final = {
    op: Operator(signature, _TABLES[options] if options else None, {})
    for ops, (signature, options) in _BUILTIN.items()
    for op in ops.split()
} | {op: Operator(signature, None, options) for op, (signature, options) in _CUSTOM.items()}
