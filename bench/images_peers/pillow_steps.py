"""The work on each row, for the Pillow loop, Beam and Daft."""

import http.client
import io
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PIL import Image

Row = dict[str, Any]

SIZE = (224, 224)
SCHEMA = {
    "type": "record",
    "name": "Sample",
    "fields": [
        {"name": "url", "type": "string"},
        {"name": "caption", "type": "string"},
        {"name": "image", "type": "bytes"},
    ],
}


class Connections(threading.local):
    """Each thread's kept-alive connections. http.client costs less CPU than requests does."""

    def __init__(self) -> None:
        self.by_host: dict[str, http.client.HTTPConnection] = {}

    def get(self, url: str) -> bytes:
        _, _, host, path = url.split("/", 3)
        if host not in self.by_host:
            self.by_host[host] = http.client.HTTPConnection(host)
        self.by_host[host].request("GET", "/" + path)
        return self.by_host[host].getresponse().read()


def shrink(body: bytes) -> bytes:
    image = Image.open(io.BytesIO(body))
    image.draft("RGB", SIZE)
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    encoded = io.BytesIO()
    rgb.resize(SIZE, Image.Resampling.BILINEAR).save(
        encoded, "JPEG", quality=95, subsampling="4:2:0"
    )
    return encoded.getvalue()


def sample(row: Row, body: bytes) -> Row:
    return {"url": row["url"], "caption": row["caption"], "image": shrink(body)}


class Preparer:
    """Turns rows into samples. With threads, fetches overlap and samples come in any order."""

    def __init__(self, threads: int) -> None:
        self.connections = Connections()
        self.pool = ThreadPoolExecutor(threads) if threads else None
        self.fetched: queue.SimpleQueue[Future[tuple[Row, bytes]]] = queue.SimpleQueue()
        self.window = 2 * threads
        self.pending = 0

    def add(self, row: Row) -> Iterator[Row]:
        if self.pool is None:
            yield sample(*self._fetch(row))
            return
        self.pool.submit(self._fetch, row).add_done_callback(self.fetched.put)
        self.pending += 1
        yield from self.drain(down_to=self.window)

    def drain(self, down_to: int = 0) -> Iterator[Row]:
        while self.pending > down_to:
            self.pending -= 1
            yield sample(*self.fetched.get().result())

    def _fetch(self, row: Row) -> tuple[Row, bytes]:
        return row, self.connections.get(row["url"])
