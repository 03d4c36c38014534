from importlib.util import find_spec

# The models of these tests are built with LiteRT's own schema, and run with its kernels.
collect_ignore_glob = [] if find_spec("ai_edge_litert") else ["*.py"]
