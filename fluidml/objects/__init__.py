"""The built-in object types, one module each."""
