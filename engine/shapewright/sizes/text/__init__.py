"""Terms to and from Python source."""
