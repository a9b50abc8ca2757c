"""The hand-written half of the protocol."""

import socket
import time

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from workface_client import zmtp


@pytest.mark.parametrize("size", [0, 255, 256, 3_000_000])
def test_it_talks_to_libzmq(tmp_path, monkeypatch, size):
    (folder := tmp_path / ("deep" * 50)).mkdir()
    monkeypatch.chdir(folder)
    with zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        router.bind("ipc://s")
        dealer = zmtp.Dealer.open(str(folder), "s", deadline := time.time() + 20)
        dealer.send(b"head", b"x" * size, deadline)
        client, *frames = router.recv_multipart()
        router.send_multipart([client, *frames, b""])
        assert dealer.receive(deadline) == [b"head", b"x" * size, b""]
        dealer.socket.close()


def test_a_reply_that_has_come_is_taken_after_the_deadline_and_no_other_is_awaited():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(zmtp.frame(b"reply", 0))
        dealer = zmtp.Dealer(ours)
        assert dealer.receive(time.time() - 1) == [b"reply"]
        with pytest.raises(TimeoutError):
            dealer.receive(time.time() - 1)


OPENING = zmtp.GREETING + zmtp.frame(zmtp.READY, zmtp.COMMAND)


@given(st.integers(0, len(OPENING)), st.binary(max_size=300))
def test_whatever_a_peer_sends_gives_frames_or_an_oserror(valid, noise):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(OPENING[:valid] + noise)
        theirs.shutdown(socket.SHUT_WR)
        dealer = zmtp.Dealer(ours)
        with pytest.raises((zmtp.ProtocolError, ConnectionResetError)):
            dealer.await_ready(deadline := time.time() + 20)
            while True:
                assert sum(map(len, dealer.receive(deadline))) <= len(OPENING) + len(noise)
