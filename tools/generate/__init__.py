"""Generators of what repeats per object type. Each public module or package in here is one.

A generator has `files(types)`, which maps paths from the repository's root to their text, and
`OWNED`, the globs that match every file it generates and nothing else.
"""
