"""The connections between the ranks of one job. The library then moves the bytes."""

import contextlib
import hmac
import selectors
import socket
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence

from hasten import _core

TOKEN_BYTES = 32
_GREETING_BYTES = TOKEN_BYTES + 4
_MOST_STRANGERS = 64
Address = tuple[str, int]


def _close_all(connections: Iterable[socket.socket]) -> None:
    for connection in connections:
        connection.close()


class Endpoint:
    """Listens on one interface, until its peers have connected."""

    def __init__(self, host: str) -> None:
        family = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0][0]
        self._listener = socket.create_server((host, 0), family=family)
        self._peers: dict[int, socket.socket] = {}
        self._is_cancelled = False
        self.address: Address = self._listener.getsockname()[:2]
        weakref.finalize(self, self._listener.close)

    def cancel(self) -> None:
        """From any thread. The rank's next exchange then fails."""
        self._is_cancelled = True
        for connection in (self._listener, *self._peers.values()):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def connected(
        self, rank: int, addresses: Sequence[Address], token: bytes, timeout: float
    ) -> Iterator[_core.Communicator]:
        peers = _core.peers_of(rank, len(addresses))
        try:
            with self._listener:
                for peer in (peer for peer in peers if peer < rank):
                    self._call(rank, peer, addresses[peer], token, timeout)
                self._accept(rank, set(peers), token, timeout)
            for connection in self._peers.values():
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sockets = [self._peers[peer].fileno() for peer in peers]
            communicator = _core.Communicator.over_sockets(rank, len(addresses), sockets, timeout)
            with contextlib.closing(communicator):
                yield communicator
        finally:
            _close_all(self._peers.values())

    def _call(self, rank: int, peer: int, address: Address, token: bytes, timeout: float) -> None:
        try:
            self._peers[peer] = socket.create_connection(address, min(timeout, 1e6))
            self._peers[peer].sendall(token + rank.to_bytes(4, "big"))
        except OSError as error:
            raise _core.ClusterError(f"rank {rank} could not reach rank {peer}: {error}") from error

    def _accept(self, rank: int, peers: set[int], token: bytes, timeout: float) -> None:
        """A connection that is silent, or lacks the token, delays no other."""
        deadline = time.monotonic() + timeout
        greetings: dict[socket.socket, bytes] = {}
        self._listener.setblocking(False)
        with selectors.DefaultSelector() as selector, contextlib.ExitStack() as strangers:
            strangers.callback(_close_all, greetings)
            selector.register(self._listener, selectors.EVENT_READ)

            def settle(connection: socket.socket) -> None:
                selector.unregister(connection)
                greeting = greetings.pop(connection)
                peer = int.from_bytes(greeting[TOKEN_BYTES:], "big")
                is_whole = len(greeting) == _GREETING_BYTES and peer in peers - self._peers.keys()
                if is_whole and hmac.compare_digest(greeting[:TOKEN_BYTES], token):
                    self._peers[peer] = connection
                else:
                    connection.close()

            while absent := peers - self._peers.keys():
                if self._is_cancelled:
                    raise _core.ClusterError("the job was cancelled")
                if time.monotonic() > deadline:
                    waited = f"{timeout:g} s of waiting for rank {min(absent)}"
                    raise _core.ClusterError(f"rank {rank} timed out after {waited}")
                ready = [key.fileobj for key, _ in selector.select(0.1)]
                for connection in [own for own in greetings if own in ready]:
                    more = b""
                    with contextlib.suppress(OSError):
                        more = connection.recv(_GREETING_BYTES - len(greetings[connection]))
                    greetings[connection] += more
                    if not more or len(greetings[connection]) == _GREETING_BYTES:
                        settle(connection)
                if self._listener in ready:
                    with contextlib.suppress(OSError):
                        greetings[connection := self._listener.accept()[0]] = b""
                        selector.register(connection, selectors.EVENT_READ)
                    if len(greetings) > _MOST_STRANGERS:
                        settle(next(iter(greetings)))
