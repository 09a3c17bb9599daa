"""The analysis that a model was taught with, which its content keeps as JSON text."""

from collections.abc import Iterator
from functools import lru_cache

import orjson

from fluidml.descriptors import Analysis
from fluidml.errors import FluidError, some_of


def as_text(analysis: Analysis) -> str:
    return orjson.dumps(analysis.to_json()).decode()


def remembered(content: object, model: str) -> Analysis | None:
    text = getattr(content, "analysis", "")
    return _parsed(text, model) if text else None


@lru_cache(maxsize=16)
def _parsed(text: str, model: str) -> Analysis:
    try:
        return Analysis.from_json(orjson.loads(text))
    except FluidError as error:
        raise FluidError("file", f'the analysis that "{model}" remembers is unusable: {error}') from None


def differences(taught: Analysis, own: Analysis) -> str:
    """
    >>> differences(Analysis(per="frame"), Analysis())
    'per frame (not onset)'
    """
    theirs, ours = dict(_flat(taught)), dict(_flat(own))
    return some_of(
        [
            f"{name} {value} (not {ours[name]})"
            for name, value in theirs.items()
            if ours.get(name, value) != value
        ]
    )


def _flat(analysis: Analysis) -> Iterator[tuple[str, str]]:
    yield "descriptors", " ".join(each.kind() for each in analysis.descriptors)
    yield "slicer", analysis.slicer.kind()
    for part in (analysis, *analysis.descriptors, analysis.fft, analysis.slicer, analysis.stats):
        for name in part.rules():
            value = getattr(part, name)
            text = " ".join(value) if isinstance(value, tuple) else str(value).removesuffix(".0")
            yield name if part is analysis else f"{part.kind()} {name}", text
