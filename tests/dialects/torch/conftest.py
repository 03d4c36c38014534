from importlib.util import find_spec

# The programs of these tests are exported by torch, and run with its kernels.
collect_ignore_glob = [] if find_spec("torch") else ["*.py"]
