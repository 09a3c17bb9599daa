"""The text in a file."""

from fluidml.errors import FluidError


def decoded(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FluidError(
            "file",
            f'{source}: line {line} is not UTF-8 text. Save it again as UTF-8 (in Excel, "CSV UTF-8").',
        ) from None
