"""The Python API. Its public names are those that `fluidhost` exports; docs/python.md describes them."""
