"""Multilayer perceptrons: values, training runs and the compiled kernels. No threads, no messages."""
