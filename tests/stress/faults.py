"""Full disks and flaky peers."""

import contextlib
import os
import random
import socket
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from emulator import wait_until
from servers import reply
from victims import open_files

PAGE = 4096


def run_as_the_disk_grows(disk, rng, attempt, *, short_of):
    """Calls `attempt`, which says whether its job got done, on a disk that starts with almost no
    "bytes" or "files" and grows by chance. Returns how often it failed."""
    room = 1.0
    for failures in range(40):
        space = os.statvfs(disk.folder)
        if short_of == "bytes":
            disk.resize((space.f_blocks - space.f_bfree + int(room)) * PAGE)
        else:
            disk.resize(1 << 30, files=space.f_files - space.f_ffree + int(room))
        if attempt():
            assert failures > 0, "the disk was never full"
            return failures
        room *= rng.uniform(1.5, 5)
    raise AssertionError("the job fails however much room there is")


def assert_blames_the_disk(done):
    assert done.status == 1, done.stderr
    assert "No space left" in done.stderr or "disk is full" in done.stderr, done.stderr


@contextlib.contextmanager
def flaky_bucket(gcs, rng, note):
    """Makes about one request in six go wrong, in ways that a retry mends."""
    periods = rng.sample([23, 29, 31, 37, 41, 43], 5)
    # Each first strikes early, so that a short run meets it too.
    for action, period in zip([429, 503, "drop", "lose_reply"], periods, strict=False):
        gcs.inject(action, skip=rng.randrange(4))
        gcs.inject(action, times=-1, every=period)
    gcs.inject("cut", "read", times=-1, every=periods[-1] // 4, after=rng.randrange(1, 300))
    yield
    hits = gcs.state()["hits"]
    assert all(hits[0:8:2]), hits
    note("bucket requests that went wrong", sum(hits))
    gcs.heal()


def wait_for_last_requests(gcs):
    """Returns once the bucket has dealt with all that a killed client had sent."""

    def is_idle():
        table = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        listeners = {f"socket:[{entry[9]}]" for entry in table if entry[3] == "0A"}
        return {p for p in open_files(gcs.process.pid) if p.startswith("socket:")} <= listeners

    # Connections are accepted in order, so none of the client's still waits after this one.
    with socket.create_connection(("127.0.0.1", urlsplit(gcs.url).port)) as last:
        last.shutdown(socket.SHUT_WR)
        last.recv(1)
    wait_until(is_idle)


class FlakyRoute:
    """A route of a Site, which fails up to three times for a path before it calls `route`."""

    def __init__(self, route, seed):
        self.route = route
        self.seed = seed
        self.requests = Counter()
        self.struck = []

    def __call__(self, exchange):
        # By path, since the order of requests is not repeatable.
        rng = random.Random(f"{self.seed} {exchange.path}")
        faults = rng.choices(SERVER_FAULTS, k=rng.choice([0, 0, 0, 1, 1, 3]))
        self.requests[exchange.path] += 1
        if self.requests[exchange.path] > len(faults):
            return self.route(exchange)
        fault = faults[self.requests[exchange.path] - 1]
        self.struck.append(fault)
        fault(exchange)


def _hang_up(exchange):
    exchange.close_connection = True


def _cut_short(exchange):
    exchange.begin(headers=[("Content-Length", 5000)])
    exchange.wfile.write(b"\xff\xd8\xff")
    _hang_up(exchange)


def _cut_between_chunks(exchange):
    exchange.begin(headers=[("Transfer-Encoding", "chunked")])
    exchange.wfile.write(b"3\r\n\xff\xd8\xff\r\n")
    _hang_up(exchange)


def _stall(exchange):
    _cut_short(exchange)
    exchange.rfile.read(1)  # Until the client gives up.


SERVER_FAULTS = [
    reply(500, b"broken"),
    reply(503, b"busy"),
    reply(429, b"later", [("Retry-After", 0)]),
    lambda exchange: exchange.reset(),
    _hang_up,
    _cut_short,
    _cut_between_chunks,
    _stall,
]
