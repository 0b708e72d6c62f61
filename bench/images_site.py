"""The photos that the image benchmark serves, its two servers, and manifests that point at them."""

import json
import random
import resource
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import BenchError, peer_python
from PIL import Image

ADDRESSES = [f"127.0.0.{last}" for last in range(1, 9)]
LARGE_SIZE = (4000, 3000)
LARGE_COUNT = 8
# How each kind of input is made from the originals.
ENCODINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "420": ("jpg", {"quality": 90, "subsampling": "4:2:0"}),
    "progressive": ("jpg", {"quality": 90, "subsampling": "4:2:0", "progressive": True}),
    "12mp": ("jpg", {"quality": 90, "subsampling": "4:2:0"}),
    "png": ("png", {}),
}

NGINX_CONFIG = """
daemon off;
master_process off;
user root root;  # A lone process keeps its user, but the default group may not exist.
pid {folder}/nginx.pid;
error_log stderr;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 10000000;
    open_file_cache max=1000;
    client_body_temp_path {folder}/nginx;
    proxy_temp_path {folder}/nginx;
    fastcgi_temp_path {folder}/nginx;
    uwsgi_temp_path {folder}/nginx;
    scgi_temp_path {folder}/nginx;
    server {{
        listen 127.0.0.1:{port} backlog=4096;
        location ~ ^/(\\w+)/\\d+/(.+)$ {{ alias {folder}/$1/$2; }}
    }}
}}
"""


@dataclass(frozen=True)
class Job:
    """What a tool is asked to do. Every row has a URL of its own."""

    rows: int
    kind: str = "original"
    delayed: bool = False
    hosts: int = 1


@dataclass(frozen=True)
class Site:
    folder: Path
    port: int
    delayed_port: int

    def photos(self, kind: str = "original") -> list[Path]:
        """The files of one kind, which are made on first use."""
        folder = self.folder / kind
        if not folder.exists():
            folder.mkdir()
            suffix, options = ENCODINGS[kind]
            originals = self.photos()
            images = _mosaics(originals) if kind == "12mp" else map(Image.open, originals)
            for index, image in enumerate(images):
                profile = image.info.get("icc_profile")
                image.save(folder / f"{index}.{suffix}", icc_profile=profile, **options)
        return sorted(folder.iterdir())

    def write_manifest(self, job: Job, path: Path) -> None:
        photos = self.photos(job.kind)
        port = self.delayed_port if job.delayed else self.port
        with path.open("w") as manifest:
            for row in range(job.rows):
                # Shifted on each pass, so that a delay does not always hit the same photo or host.
                turn = row + row // len(photos)
                host, photo = ADDRESSES[turn % job.hosts], photos[turn % len(photos)]
                url = f"http://{host}:{port}/{job.kind}/{row}/{photo.name}"
                caption = f"A photograph of everyday things, number {row}."
                print(json.dumps({"url": url, "caption": caption}), file=manifest)


def _mosaics(photos: list[Path]) -> Iterator[Image.Image]:
    """Large pictures tiled from photos. An enlarged photo would be too smooth, and so too easy."""
    chooser = random.Random(1)
    for _ in range(LARGE_COUNT):
        mosaic = Image.new("RGB", LARGE_SIZE)
        for top in range(0, mosaic.height, 333):
            for left in range(0, mosaic.width, 421):
                mosaic.paste(Image.open(chooser.choice(photos)), (left, top))
        yield mosaic


def _free_port() -> int:
    with socket.create_server((ADDRESSES[0], 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _server(command: list[str | Path], port: int) -> Iterator[None]:
    with subprocess.Popen(command) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.02)
            if process.returncode is not None:
                raise BenchError(f"{command[0]} did not start")
            yield
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((ADDRESSES[0], port)) == 0


@contextmanager
def serve(photos: Path, folder: Path) -> Iterator[Site]:
    """Serves copies of the JPEG files in `photos` from `folder`, on loopback."""
    originals = sorted(p for p in photos.glob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not originals:
        raise BenchError(f"there are no JPEG photos in {photos}; name a folder with --photos")
    (folder / "original").mkdir(parents=True)
    for index, photo in enumerate(originals):
        shutil.copyfile(photo, folder / "original" / f"{index}.jpg")

    # The servers and the peers inherit this, and need more than the usual 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    port = _free_port()
    config = folder / "nginx.conf"
    config.write_text(NGINX_CONFIG.format(folder=folder, port=port))
    nginx = peer_python("peers").parents[1] / "sbin/nginx"
    with _server([nginx, "-e", "stderr", "-c", config], port):
        late_port = _free_port()
        script = Path(__file__).with_name("images_delay_server.py")
        with _server([sys.executable, script, folder, str(late_port), *ADDRESSES], late_port):
            yield Site(folder, port, late_port)
