"""Serves photos late: images_delay_server.py FOLDER PORT ADDRESS...

nginx cannot delay a reply. This server shares the cores with the tool being timed, so it does
little: every response is ready in memory. Paths are /SET/ROW/NAME.
"""

import asyncio
import sys
from functools import cache
from pathlib import Path
from typing import cast

USUAL_SECONDS = 0.05
SLOW_SECONDS = 3.0
SLOW_EVERY = 100


@cache
def response(kind: str, name: str) -> bytes:
    body = Path(sys.argv[1], kind, name).read_bytes()
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.request = b""

    def data_received(self, data: bytes) -> None:
        self.request += data
        if not self.request.endswith(b"\r\n\r\n"):
            return
        _, kind, row, name = self.request.split(b" ", 2)[1].decode().split("/")
        self.request = b""
        delay = SLOW_SECONDS if int(row) % SLOW_EVERY == SLOW_EVERY // 2 else USUAL_SECONDS
        asyncio.get_running_loop().call_later(delay, self.transport.write, response(kind, name))


async def serve() -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Connection, sys.argv[3:], int(sys.argv[2]), backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
