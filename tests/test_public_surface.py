import pytest

from tests.public_surface import of_callable, promised, surface


def test_nothing_that_was_promised_has_gone_or_changed():
    offered = set(surface())
    assert promised() and not [line for line in promised() if line not in offered]


@pytest.mark.parametrize(
    ("later", "is_compatible"),
    [
        (lambda a, b=1, more=2, *, c=3, other=4: None, True),
        (lambda a=0, b=1, *, c=3: None, True),
        (lambda a, b=1, c=3: None, True),
        (lambda a, b=1: None, False),
        (lambda a, *, c=3: None, False),
        (lambda renamed, b=1, *, c=3: None, False),
        (lambda a, between=0, b=1, *, c=3: None, False),
        (lambda a, b=2, *, c=3: None, False),
        (lambda a, b=1, *, c=3, needed: None, False),
    ],
)
def test_a_signature_may_grow_but_not_break_a_call(later, is_compatible):
    earlier = set(of_callable("f", lambda a, b=1, *, c=3: None))
    assert (earlier <= set(of_callable("f", later))) == is_compatible
