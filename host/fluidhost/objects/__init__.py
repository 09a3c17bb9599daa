"""Object types that need the host's sockets."""
