"""Where the objects run: the scheduler and its lanes, OSC, the Python API and the command line."""
