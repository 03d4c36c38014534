"""Each tool's way from a serialized model to the shape of every tensor.

A dialect's function does the imports, and gives a counter of nodes, nested ones included, and
the tools, ours first.
"""

import shapewright
from shapewright import sizes


def _ours(dialect):
    rules = shapewright.load_rules(dialect)

    def infer(data, inputs):
        sizes.clear_caches()
        result = shapewright.infer(data, inputs, rules=rules)
        # Counting the tensors gathers the fact of each under its name.
        return len(result)

    return infer


def for_tensorflow():
    import tensorflow as tf
    from tensorflow.python.grappler.item import Item

    def count(data):
        graph = tf.compat.v1.GraphDef.FromString(data)
        return len(graph.node) + sum(len(each.node_def) for each in graph.library.function)

    def import_graph_def(data, _inputs):
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(data), name="")
        return [tensor.shape for op in graph.get_operations() for tensor in op.outputs]

    def grappler(data, _inputs):
        meta_graph = tf.compat.v1.MetaGraphDef()
        meta_graph.graph_def.ParseFromString(data)
        # An item needs something to fetch. Nothing is pruned, so any one node will do.
        meta_graph.collection_def["train_op"].node_list.value.append(
            meta_graph.graph_def.node[-1].name
        )
        return Item(meta_graph).GetOpProperties()

    return count, {
        "shapewright": _ours("tf"),
        "`tf.import_graph_def`": import_graph_def,
        "Grappler": grappler,
    }


def for_onnx():
    import onnx
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference
    from sympy.core.cache import clear_cache

    def count(data):
        model = onnx.load_from_string(data)
        return sum(map(nodes_in, (model.graph, *model.functions)))

    def nodes_in(body):
        attributes = [each for node in body.node for each in node.attribute]
        return len(body.node) + sum(nodes_in(g) for a in attributes for g in (a.g, *a.graphs))

    def onnx_shape_inference(data, _inputs):
        clear_cache()
        model = onnx_ir.from_proto(onnx.load_from_string(data))
        return infer_symbolic_shapes(model, warn_on_missing=False)

    stored_value = SymbolicShapeInference._try_get_value

    def inline_value(inference, node, i):
        """Bytes have no folder, so onnxruntime would fail where it looks at external weights."""
        tensor = inference.initializers_.get(node.input[i]) if i < len(node.input) else None
        return None if tensor and tensor.data_location else stored_value(inference, node, i)

    SymbolicShapeInference._try_get_value = inline_value

    def onnxruntime(data, _inputs):
        clear_cache()
        return SymbolicShapeInference.infer_shapes(onnx.load_from_string(data), auto_merge=True)

    def onnx_itself(data, _inputs):
        return onnx.shape_inference.infer_shapes(data, data_prop=True)

    return count, {
        "shapewright": _ours("onnx"),
        "onnx-shape-inference": onnx_shape_inference,
        "onnxruntime": onnxruntime,
        "`onnx.shape_inference`": onnx_itself,
    }
