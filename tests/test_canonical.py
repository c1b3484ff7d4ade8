"""Canonical JSON: the fast way and the exact way agree, and both spell what JavaScript spells."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runlake.canonical import canonical, canonicalise, digest, escape, number_text, printed

AWKWARD = st.sampled_from(
    ["\ud83d", "\udc00", "\ufdd0", "\ufdd0d83d", "\uffff", "\ue000", "😀", "\\", '"', "7", "0", ":"]
)
TEXT = st.lists(AWKWARD | st.text(max_size=3), max_size=4).map("".join)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**70), 2**70)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(TEXT | st.integers(0, 2**33).map(str), inner, max_size=4)
    ),
    max_leaves=10,
)


@settings(max_examples=400)
@given(VALUES)
def test_the_fast_way_agrees_with_the_exact_one_and_loses_nothing(value):
    written = json.dumps(value).encode()
    fast = canonicalise(escape(written))
    assert fast == canonical(msgspec.json.decode(escape(written)))
    assert json.loads(fast, parse_int=float) == json.loads(written, parse_int=float)
    assert canonicalise(escape(fast)) == fast


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (1.0, "1"),
        (-0.0, "0"),
        (1e-6, "0.000001"),
        (1e-7, "1e-7"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (1.5e300, "1.5e+300"),
        (9007199254740993, "9007199254740992"),
        (0.1 + 0.2, "0.30000000000000004"),
    ],
)
def test_numbers(number, text):
    assert number_text(number) == text
    assert canonicalise(json.dumps([number])) == f"[{text}]".encode()


@pytest.mark.parametrize("shape", ["%s", "[%s]", "[0,%s]", '{"a":%s}'])
@pytest.mark.parametrize("sign", ["", "-"])
def test_an_integer_past_a_double_is_rounded_wherever_it_stands(shape, sign):
    assert canonicalise(shape % f"{sign}9007199254740993") == (shape % f"{sign}9007199254740992").encode()


def test_key_order():
    keys = ["9", "10", "4294967294", "", "-1", "01", "4294967295", "A", "__proto__", "b", "\U0001f600", "\uffff"]
    shuffled = json.dumps(dict.fromkeys(reversed(keys), 0), ensure_ascii=False).encode()
    assert list(json.loads(canonicalise(shuffled))) == keys


def test_a_domain_digest():
    text = canonical({"b": [1, None], "10": "é", "9": 1e21})
    expected = "sha256:4c888f6a59d21ecaa9412a8c89824c0501c3294477f990f8f39c8142947c3882"
    assert digest(text, "cc.graph.trace-projection/v1") == expected


def test_printing_moves_only_index_keys():
    assert printed({"b": 2.0, "a": 1, "3": 0}, indent=False) == b'{"3":0,"b":2,"a":1}\n'
