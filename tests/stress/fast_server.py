"""fast_server.py FOLDER: prints a port, and serves each file there at /ANYTHING/NAME."""

import asyncio
import sys
from pathlib import Path


def response(status, body):
    return b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)


NOT_FOUND = response(b"404 Not Found", b"")
RESPONSES = {
    file.name.encode(): response(b"200 OK", file.read_bytes())
    for file in Path(sys.argv[1]).glob("*.jpg")
}


class Connection(asyncio.Protocol):
    request = b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.request += data
        if self.request.endswith(b"\r\n\r\n"):
            name = self.request.split(b" ", 2)[1].rpartition(b"/")[2]
            self.request = b""
            self.transport.write(RESPONSES.get(name, NOT_FOUND))


async def serve():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(serve())
