"""What the objects are: data, models and their messages. No threads, no sockets."""
