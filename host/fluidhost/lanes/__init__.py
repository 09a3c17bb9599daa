"""The lanes beside the scheduler: low-priority threads, child processes and the training pool."""
