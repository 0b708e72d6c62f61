"""A web server and a name server on loopback, which misbehave as a test tells them to."""

import contextlib
import io
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image
from serving import Serving


def picture(colour):
    buffer = io.BytesIO()
    Image.new("RGB", (64, 48), colour).save(buffer, "JPEG")
    return buffer.getvalue()


PICTURE = picture("teal")


@dataclass
class Seen:
    time: float
    path: str
    headers: Message
    client_port: int


class Exchange(BaseHTTPRequestHandler):
    """One connection. A route is a function that answers on it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        site.seen.append(Seen(time.monotonic(), self.path, self.headers, self.client_address[1]))
        site.routes.get(self.path.partition("?")[0], site.fallback)(self)

    do_CONNECT = do_GET

    def handle(self):
        with contextlib.suppress(OSError):  # The client may hang up at any point.
            super().handle()

    def log_message(self, *_):
        pass

    def begin(self, status=200, headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        self.rfile.close()
        self.connection.close()


def reply(status=200, body=PICTURE, headers=()):
    def route(exchange):
        exchange.begin(status, [*headers, ("Content-Length", len(body))])
        exchange.wfile.write(body)

    return route


def redirect(location, status=302):
    return reply(status, b"moved", [("Location", location)])


def in_turn(*routes):
    """Answers with each route in turn, and then always with the last."""
    remaining = iter(routes)
    return lambda exchange: next(remaining, routes[-1])(exchange)


class Site(Serving, ThreadingHTTPServer):
    """Serves `routes` by path, and PICTURE at any other path. Also stands in for a proxy."""

    request_queue_size = 1024

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.routes = {}
        self.fallback = reply()
        self.seen = []
        self.scheme = "https" if certificate else "http"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def url(self, path="", host="127.0.0.1"):
        return f"{self.scheme}://{host}:{self.server_port}{path}"

    def add(self, routes):
        """Serves each route at /NAME, and returns their URLs by name."""
        self.routes.update({f"/{name}": route for name, route in routes.items()})
        return {name: self.url(f"/{name}") for name in routes}

    def times(self, path):
        return [seen.time for seen in self.seen if seen.path == path]

    def tunnel(self, exchange):
        """A proxy's route for CONNECT, which always leads to this site."""
        with socket.create_connection(self.server_address) as upstream:
            exchange.begin()
            exchange.close_connection = True
            back = (upstream, exchange.connection)
            threading.Thread(target=_pump, args=back, daemon=True).start()
            _pump(exchange.connection, upstream)


def _pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


def make_certificate(path, names):
    """Writes a self-signed certificate, with its key beside it."""
    command = ["openssl", "req", "-x509", "-noenc", "-days", "2"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={path.stem}", "-addext", f"subjectAltName={names}"]
    command += ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run(command, check=True, capture_output=True)
    return path


class NameServer(Serving, socketserver.UDPServer):
    """Resolves site*.test to 127.0.0.1, never answers for slow*.test, and knows no other name.

    For site-late.test the IPv4 answer takes 50 ms, and the IPv6 one never comes.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 53), None)
        self.unanswered = 0  # Of the late lookups.
        self.most_unanswered = 0
        self.counting = threading.Lock()

    def finish_request(self, request, client_address):
        query, udp = request
        end = query.index(0, 12) + 5
        label = query[13 : 13 + query[12]].decode()
        wants_ipv4 = query[end - 4 : end - 2] == b"\0\1"
        late = label == "site-late"
        if label.startswith("slow") or (late and not wants_ipv4):
            return
        known = label.startswith("site")
        header = struct.pack(">5H", 0x8180 if known else 0x8183, 1, known and wants_ipv4, 0, 0)
        record = struct.pack(">3HIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, 1)
        answer = record if known and wants_ipv4 else b""
        reply = query[:2] + header + query[12:end] + answer
        if late:
            self.count(+1)
            threading.Timer(0.05, self.answer_late, (udp, reply, client_address)).start()
        else:
            udp.sendto(reply, client_address)

    def answer_late(self, udp, reply, client_address):
        self.count(-1)
        udp.sendto(reply, client_address)

    def count(self, change):
        with self.counting:
            self.unanswered += change
            self.most_unanswered = max(self.most_unanswered, self.unanswered)
