"""Rules for ops that read serialized data, files or handles, checked by running small graphs."""

import pytest

import shapewright

tf = pytest.importorskip("tensorflow")
ops = tf.raw_ops


def checked(build):
    """The inferred shapes of what `build` returns, with None for a size that depends on data.

    A real run must agree with every dtype, size and value, and give each symbol one meaning.
    """
    with tf.Graph().as_default() as graph:
        tensors = tf.nest.flatten(build())
    config = tf.compat.v1.ConfigProto(device_count={"CPU": 2})
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        arrays = session.run(tensors)
    result = shapewright.infer(graph.as_graph_def())
    assert not result.errors
    meanings, shapes = {}, []
    for tensor, array in zip(tensors, arrays, strict=True):
        said = result[tensor.name]
        assert said.dtype == tensor.dtype.name
        if said.shape is None:
            shapes.append(None)
            continue
        claims = list(zip(said.shape, getattr(array, "shape", ()), strict=True))
        if said.value is not None:
            claims += zip(said.value, array.flat, strict=True)
        for claim, real in claims:
            if isinstance(claim, int):
                assert claim == real, tensor.name
            elif claim is not None:
                assert meanings.setdefault(claim, real) == real, tensor.name
        shapes.append([size if isinstance(size, int) else None for size in said.shape])
    return shapes


def sparse_parts():
    indices = tf.constant([[0, 1], [2, 0], [2, 3]], tf.int64)
    return indices, tf.constant([1.0, 2.0, 3.0]), tf.constant([3, 4], tf.int64)


def sparse_inputs():
    names = ("sparse_indices", "sparse_values", "sparse_shape")
    return dict(zip(names, sparse_parts(), strict=True))


def example():
    message = tf.train.Example()
    message.features.feature["ids"].int64_list.value.extend([4, 5, 6, 7])
    message.features.feature["tags"].bytes_list.value.extend([b"a"])
    return message.SerializeToString()


def sequence_example():
    message = tf.train.SequenceExample()
    message.context.feature["tags"].bytes_list.value.extend([b"a", b"b"])
    for step in range(3):
        message.feature_lists.feature_list["xy"].feature.add().float_list.value.extend([0, 1])
        message.feature_lists.feature_list["ids"].feature.add().int64_list.value.extend(range(step))
    return message.SerializeToString()


@pytest.mark.parametrize("carrier", [tf.string, tf.variant])
def test_a_serialized_sparse_tensor_keeps_its_rank(carrier):
    def build():
        one = ops.SerializeSparse(**sparse_inputs(), out_type=carrier)
        rows = ops.SerializeManySparse(**sparse_inputs(), out_type=carrier)
        return [ops.DeserializeSparse(serialized_sparse=x, dtype=tf.float32) for x in (one, rows)]

    assert checked(build) == [[None, 2], [None], [2]] * 2


def test_sparse_rows_come_back_from_strings_and_from_a_map():
    def build():
        rows = ops.SerializeManySparse(**sparse_inputs())
        handles = ops.AddManySparseToTensorsMap(**sparse_inputs(), shared_name="rows")
        return [
            ops.DeserializeManySparse(serialized_sparse=rows, dtype=tf.float32),
            ops.TakeManySparseFromTensorsMap(
                sparse_handles=handles, dtype=tf.float32, shared_name="rows"
            ),
        ]

    assert checked(build) == [[None, 2], [None], [2], [None, None], [None], [None]]


def test_a_compressed_matrix_keeps_its_dense_shape():
    def build():
        indices, values, shape = sparse_parts()
        kind = {"type": tf.float32}
        matrix = ops.SparseTensorToCSRSparseMatrix(
            indices=indices, values=values, dense_shape=shape
        )
        flipped = ops.SparseMatrixTranspose(input=matrix, **kind)
        square = ops.SparseMatrixSparseMatMul(a=flipped, b=matrix, **kind)
        eye = ops.DenseToCSRSparseMatrix(dense_input=tf.eye(2), indices=[[0, 0], [1, 1]])
        order = ops.SparseMatrixOrderingAMD(input=eye)
        factor = ops.SparseMatrixSparseCholesky(input=eye, permutation=order, **kind)
        return [
            ops.CSRSparseMatrixToDense(sparse_input=square, **kind),
            ops.CSRSparseMatrixToDense(sparse_input=factor, **kind),
            ops.SparseMatrixMatMul(a=matrix, b=tf.ones([4, 5]), transpose_output=True),
            ops.SparseMatrixNNZ(sparse_matrix=matrix),
            ops.CSRSparseMatrixComponents(csr_sparse_matrix=flipped, index=0, **kind),
            ops.CSRSparseMatrixToSparseTensor(sparse_matrix=flipped, **kind),
        ]

    components, parts = [[5], [None], [None]], [[None, 2], [None], [2]]
    assert checked(build) == [[4, 4], [2, 2], [5, 3], [], *components, *parts]


@pytest.mark.parametrize("batch", [[], [2]])
def test_features_of_examples(batch):
    def build():
        features = {
            "ids": tf.io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True),
            "tags": tf.io.VarLenFeature(tf.string),
        }
        parsed = tf.io.parse_example(tf.fill(batch, example()), features)
        tags = parsed["tags"]
        return [parsed["ids"], tags.indices, tags.values, tags.dense_shape]

    rank = len(batch) + 1
    assert checked(build) == [[*batch, None, 2], [None, rank], [None], [rank]]


@pytest.mark.parametrize("batch", [[], [2]])
def test_features_of_sequence_examples(batch):
    def build():
        context, lists, lengths = tf.io.parse_sequence_example(
            tf.fill(batch, sequence_example()),
            {"tags": tf.io.VarLenFeature(tf.string)},
            {
                "xy": tf.io.FixedLenSequenceFeature([2], tf.float32),
                "ids": tf.io.VarLenFeature(tf.int64),
            },
        )
        tags, ids = context["tags"], lists["ids"]
        return [tags.indices, tags.dense_shape, ids.indices, ids.values, lists["xy"], lengths["xy"]]

    axes = len(batch)
    sparse = [[None, axes + 1], [axes + 1], [None, axes + 2], [None]]
    assert checked(build) == [*sparse, [*batch, None, 2], batch]


def test_a_parsed_tensor_has_any_shape():
    def build():
        return tf.io.parse_tensor(tf.io.serialize_tensor(tf.ones([2, 3])), tf.float32)

    assert checked(build) == [None]


def test_crosses_of_ragged_sparse_and_dense_columns():
    def build():
        ragged = tf.ragged.constant([["a"], ["b", "c"], []])
        sparse = tf.SparseTensor([[0, 0], [1, 0]], ["d", "e"], [3, 1])
        dense = tf.constant([["f", "g"]] * 3)
        mixed = tf.ragged.cross([ragged, sparse, dense])
        only_dense = tf.sparse.cross([dense, dense])
        return [mixed.values, mixed.row_splits, only_dense.indices, only_dense.dense_shape]

    assert checked(build) == [[None], [4], [12, 2], [2]]


def test_a_restored_slice_has_the_shape_that_its_text_states(tmp_path):
    def build():
        prefix = str(tmp_path / "checkpoint")
        with tf.control_dependencies(
            [
                ops.SaveV2(
                    prefix=prefix,
                    tensor_names=["a", "b"],
                    shape_and_slices=["", ""],
                    tensors=[tf.ones([12, 4]), tf.ones([3])],
                )
            ]
        ):
            return ops.RestoreV2(
                prefix=prefix,
                tensor_names=["a", "b"],
                shape_and_slices=["12 4 1,10:-", ""],
                dtypes=[tf.float32, tf.float32],
            )

    assert checked(build) == [[10, 4], None]


def test_readers(tmp_path):
    def build():
        queue = ops.FIFOQueueV2(component_types=[tf.string])
        name = tf.constant(str(tmp_path / "lines.txt"))
        written = tf.io.write_file(name, "a\nb\nc\nd\n")
        with tf.control_dependencies([written]):
            queued = ops.QueueEnqueueV2(handle=queue, components=[name])
        reader = ops.TextLineReaderV2()
        with tf.control_dependencies([queued]):
            first = ops.ReaderReadV2(reader_handle=reader, queue_handle=queue)
        with tf.control_dependencies(first):
            more = ops.ReaderReadUpToV2(reader_handle=reader, queue_handle=queue, num_records=2)
            done = ops.ReaderNumRecordsProducedV2(reader_handle=reader)
            return [first, more, done, tf.io.read_file(name), tf.io.matching_files(name)]

    assert checked(build) == [[], [], [None], [None], [], [], [None]]


def test_collectives_among_two_devices():
    def member(device):
        group = {"input": tf.ones([2, 3]), "group_size": 2, "group_key": 1}
        summed = {"merge_op": "Add", "final_op": "Id"}
        with tf.device(f"/CPU:{device}"):
            return [
                ops.CollectiveReduceV2(**group, **summed, instance_key=1, ordering_token=[]),
                ops.CollectiveGatherV2(**group, instance_key=2, ordering_token=[]),
                ops.CollectiveGather(**group, instance_key=3, shape=[2, 3]),
                ops.CollectiveAllToAllV2(**group, instance_key=4, ordering_token=[]),
            ]

    assert checked(lambda: [member(0), member(1)]) == [[2, 3], [4, 3], [4, 3], [2, 3]] * 2
