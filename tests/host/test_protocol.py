"""The wire, against a real daemon, with python-osc as the other end."""

import base64
import json
import socket
import struct

import pytest
from pythonosc.osc_message_builder import OscMessageBuilder

from fluidml import limits
from fluidml.errors import FluidError
from tests.support.daemon import packet


def exchange(osc, *words):
    osc.send(*words)
    return osc.receive()


def bundle(*elements):
    return b"#bundle\0" + b"\xff" * 8 + b"".join(struct.pack(">i", len(each)) + each for each in elements)


def refusal(osc, *words):
    with pytest.raises(FluidError) as raised:
        osc(*words)
    return raised.value


@pytest.fixture
def osc(osc):
    osc("/fluid/new dataset hits")
    osc("/fluid/new labelset zones")
    return osc


def test_the_transcript_of_a_first_session(osc):
    assert exchange(osc, "/fluid/new mlpclassifier net @hiddenlayers 32 16") == [
        "/fluid/new",
        "mlpclassifier",
        "net",
    ]
    assert exchange(osc, "/hits/addpoint a 0.1 0.2") == ["/hits/addpoint", "a"]
    assert exchange(osc, "/zones/addlabel a rim") == ["/zones/addlabel", "a"]
    heard = [exchange(osc, "/net/fit hits zones @maxiter 500 @validation 0")]
    while heard[-1][0] != "/net/fit":
        heard.append(osc.receive())
    assert (heard[0], heard[-2], heard[-1][2:]) == (
        ["/net/state", "training"],
        ["/net/state", "idle"],
        [500, "done"],
    )
    assert {(each[0], len(each)) for each in heard[1:-2]} == {("/net/progress", 3)}
    assert exchange(osc, "/net predictPoint 0.1 0.2") == ["/net", "predictpoint", "rim"]
    assert exchange(osc, "/net/predictpoint 0.1") == [
        "/net/error",
        "predictpoint",
        "shape",
        "net takes 2 values, got 1",
    ]
    assert exchange(osc, "/net predictpoint @tag 4.0")[:4] == ["/net", "error", "predictpoint", "badargs"]
    assert exchange(osc, "/net fit hits zones @validation 0") == ["/net", "state", "training"]


def test_every_kind_of_number_is_taken(osc):
    builder = OscMessageBuilder("/hits/addpoint")
    for value, kind in [
        ("p", "s"),
        (1, "i"),
        (2.5, "f"),
        (1e300, "d"),
        (2**40, "h"),
        (True, "T"),
        (False, "F"),
    ]:
        builder.add_arg(value, kind)
    osc.send_packet(builder.build().dgram.replace(b",s", b",S"))
    assert osc.receive() == ["/hits/addpoint", "p"]
    assert osc("/hits/getpoint p") == ["p", 1, 2.5, pytest.approx(3.4028e38, rel=1e-4), 2**40, 1, 0]


@pytest.mark.parametrize(
    ("sent", "returned"),
    [(60, 60), (60.0, 60), ("60", 60), ("-3", -3), ("007", "007"), ("rim tip", "rim tip"), (0.1, "0.1"),
     (2**24, "16777216"), ("@@home", "@@home"), ("дом", "дом")],
)  # fmt: skip
def test_ids_and_labels_come_back_as_a_patch_expects(osc, sent, returned):
    osc("/zones/addlabel", [sent, sent])
    reply = osc("/zones/getlabel", [returned])
    assert reply == [returned, returned]
    assert type(reply[0]) is type(returned)


@pytest.mark.parametrize(
    ("request_", "code", "says"),
    [
        ("/hist/size", "noobject", 'Did you mean "hits"'),
        ("/h*/size", "noobject", "h*"),
        ("/hits/addpont a 1", "nomessage", "addpoint"),
        ("/hits/addpoint a", "badargs", "addpoint id values..."),
        ("/hits/addpoint a 1 nan", "badargs", "value 2"),
        ("/hits/addpoint a inf", "badargs", "finite"),
        ("/hits/addpoint a one", "badargs", "'one'"),
        ("/hits/addpoint 16777216.0 1", "badargs", "2^24"),
        ("/hits/addpoint a 1 @colour 3", "badargs", "colour"),
        ("/hits/size 3", "badargs", "too many"),
        ("/hits/getpoint a", "notfound", '"a"'),
        ("/hits/read ../outside", "denied", "--root"),
        ("/hits/read missing", "file", "missing.json"),
        ("/fluid/new labelset hits", "exists", "dataset"),
        ("/fluid/new dataset fluid", "badargs", "reserved"),
        ("/fluid/new dataset 12", "badargs", "number"),
        ("/fluid/new dataset a/b", "badargs", "letters"),
        ("/fluid/new datset x", "badargs", "dataset"),
        ("/fluid/new mlpregressor x @hiddenlayers 1000000000", "limit", "units"),
        ("/fluid/new mlpregressor x @maxiter -1", "badargs", "maxiter"),
        ("/fluid/new mlpregressor x @activation swish", "badargs", "tanh"),
        ("/fluid/replyport 70000", "badargs", "65535"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(osc, request_, code, says):
    error = refusal(osc, request_)
    assert error.code == code
    assert says in error.text
    assert osc("/hits/size") == [0]
    assert osc("/fluid/list") == [0, 2, "hits", "dataset", "zones", "labelset"]


def test_a_nested_supercollider_array_is_explained(osc):
    assert "*array" in refusal(osc, "/hits/addpoint a", [b"\0\0\0\0\1"]).text


def test_no_string_is_longer_than_pd_takes(osc):
    (_, _, _, text) = exchange(osc, "/hits/read", "é" * 3000)
    assert 0 < len(text.encode()) <= 900


def test_reply_0_leaves_only_errors(osc):
    osc.send("/hits/addpoint a 1 @reply 0")
    assert exchange(osc, "/hits/addpoint a 1 @reply 0")[:3] == ["/hits/error", "addpoint", "exists"]


def test_errors_and_events_are_never_answered(osc):
    for words in (
        "/hits/error size badargs no",
        "/nobody/state idle",
        "/nobody progress 1 0.5",
        "/hits/warning x",
    ):
        osc.send(words)
    assert exchange(osc, "/hits/size") == ["/hits/size", 0]


def test_bundles_are_unpacked_in_order_and_broken_ones_are_counted(osc):
    def refused():
        stats = osc("/fluid/stats")
        return stats[stats.index("refused_packets") + 1]

    before, deep = refused(), packet("/hits/clear")
    for _ in range(limits.BUNDLE_DEPTH + 1):
        deep = bundle(deep)
    adds = [packet("/hits/addpoint", number, 1.0, "@reply", 0) for number in range(1000)]
    osc.send_packet(bundle(*adds[:900], bundle(*adds[900:])))
    for broken in (bundle() + struct.pack(">i", -4), deep, b"no slash", b""):
        osc.send_packet(broken)
    assert osc("/hits/getids 995") == [995, 1000, 995, 996, 997, 998, 999]
    assert refused() == before + 4


def test_a_long_point_travels_in_pieces_both_ways(osc):
    values = [float(each) for each in range(1100)]
    osc.send("/hits/addpoint p", values[:600], "@part 0 1100")
    assert osc("/hits/addpoint p", values[600:], "@part 600 1100") == ["p"]
    osc.send("/hits/getpoint p @tag 9")
    assert [osc.receive() for _ in range(3)] == [
        ["/hits/getpoint", "p", *values[:512], "@part", 0, 1100],
        ["/hits/getpoint", "p", *values[512:1024], "@part", 512, 1100],
        ["/hits/getpoint", "p", *values[1024:], "@part", 1024, 1100, "@tag", 9],
    ]


def test_a_point_with_a_lost_piece_is_refused(osc):
    osc.send("/hits/addpoint p 1 2 @part 0 6")
    assert "offset 2" in refusal(osc, "/hits/addpoint p 5 6 @part 4 6").text


def test_listings_come_in_pages_of_4_kb(osc):
    ids = [f"a rather long id, number {number}" for number in range(300)]
    for id in ids:
        osc("/hits/addpoint", [id], 1, 2)
    listed = []
    while len(listed) < len(ids):
        osc.send("/hits/getpoints", len(listed))
        assert len(osc.socket.recv(65536, socket.MSG_PEEK)) <= 4096
        _, offset, total, *rows = osc.receive()
        assert (offset, total) == (len(listed), 300)
        listed += rows[::3]
    assert listed == ids


def test_a_dump_is_of_one_version_and_a_load_survives_repeats(osc):
    for number in range(100):
        osc("/hits/addpoint", number, 0.5, number)
    transfer, _, total, piece = osc("/hits/dump")
    osc("/hits/clear")
    pieces = {0: piece}
    while (offset := sum(len(base64.b64decode(each)) for each in pieces.values())) < total:
        pieces[offset] = osc("/hits/dump", transfer, offset)[3]
    assert json.loads(b"".join(map(base64.b64decode, pieces.values())))["data"]["99"] == [0.5, 99]
    *_, last = pieces
    assert refusal(osc, "/hits/load 7", last, total, [pieces[last]]).code == "notfound"
    for offset, piece in pieces.items():
        assert osc("/hits/size") == [0]
        assert osc("/hits/load 7", offset, total, [piece]) == [7, offset]
        assert osc("/hits/load 7", offset, total, [piece]) == [7, offset]
    osc("/hits/addpoint extra 1 2")
    for offset in (0, last):
        osc("/hits/load 7", offset, total, [pieces[offset]])
    assert osc("/hits/size") == [101]


def test_replies_can_go_to_another_port_but_not_the_daemons_own(osc, daemon):
    elsewhere = daemon.client()
    assert refusal(osc, "/fluid/replyport", daemon.port).code == "denied"
    port = elsewhere.socket.getsockname()[1]
    osc.send("/fluid/replyport", port)
    assert elsewhere.receive() == ["/fluid/replyport", port]
    assert elsewhere("/hits/size") == [0]
    osc.send("/hits/cols")
    assert elsewhere.receive() == ["/hits/cols", 0]
    assert osc("/fluid/replyport 0") == [0]


def test_a_watcher_hears_events_in_its_own_form_until_it_stops(osc, daemon):
    osc("/fluid/new mlpregressor net")
    watcher = daemon.client()
    assert exchange(watcher, "/fluid watch net 1") == ["/fluid", "watch", "net", 1]
    osc("/net/pause")
    assert watcher.receive() == ["/net", "state", "paused"]
    watcher("/fluid/watch net 0")
    osc("/net/resume")
    assert exchange(watcher, "/fluid/sync") == ["/fluid/sync"]
