"""Cloud Storage on loopback: fake-gcs-server behind the proxy in tests/emulator.

Needs the environment `emulator`. Tests take the fixture `gcs`; benchmarks use `Emulator` itself.
"""

import fcntl
import hashlib
import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests" / "emulator"


def _program(name: str) -> Path:
    return Path(os.environ["JOIST_ENV_EMULATOR"]) / "bin" / name


def _built_proxy() -> Path:
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(SOURCES.iterdir())))
    folder = ROOT / os.environ.get("JOIST_BUILD", "build") / "tests"
    proxy = folder / f"gcs-proxy-{digest.hexdigest()[:10]}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "gcs-proxy.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not proxy.exists():
            go: list[str | Path] = [_program("go"), "build", "-buildvcs=false", "-o", proxy]
            offline = {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOPROXY": "off"}
            subprocess.run(go, cwd=SOURCES, env=os.environ | offline, check=True)
    return proxy


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("what the test waits for has not happened")
        time.sleep(0.01)


class Emulator:
    """A running emulator with one empty bucket, `self.bucket`.

    Give `env` or `url` to the program under test. This class's own calls see no faults and are not
    counted. With `in_memory` the proxy keeps the objects itself, which costs far less CPU.
    With a `certificate`, as `servers.make_certificate` writes one, `url` is HTTPS.
    """

    bucket = "bucket"

    def __init__(self, in_memory: bool = False, certificate: Path | None = None) -> None:
        store = [] if in_memory else ["-fake-gcs-server", str(_program("fake-gcs-server"))]
        tls = ["-certificate", str(certificate)] if certificate else []
        self.process = subprocess.Popen(
            [str(_built_proxy()), *store, *tls], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdout
        addresses = json.loads(self.process.stdout.readline())
        self.url: str = addresses["url"]
        self.upstream_url: str | None = addresses.get("upstream")  # fake-gcs-server, bare.
        self.env = {"STORAGE_EMULATOR_HOST": self.url}
        if certificate:
            self.env["CURL_CA_BUNDLE"] = str(certificate)
        self.direct_url: str = addresses["direct"]
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.create_bucket(self.bucket)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    @property
    def gcsfuse_flags(self) -> list[str]:
        """Sends gcsfuse here, with no credentials and no telemetry. It needs `gcsfuse_env` too."""
        quiet = ["--anonymous-access", "--machine-type=n2-standard-8", "--trace-exporters="]
        return [f"--custom-endpoint={self.url}/storage/v1/", *quiet]

    @property
    def gcsfuse_env(self) -> dict[str, str]:
        """No flag keeps gcsfuse from asking a metadata server where it runs, so it asks us."""
        return {"GCE_METADATA_HOST": self.direct_url.removeprefix("http://")}

    # Objects

    def create_bucket(self, name: str) -> None:
        self._send("POST", "/storage/v1/b", {"name": name})

    def path(self, name: str = "", bucket: str = bucket) -> str:
        return f"gs://{bucket}/{name}"

    def put(self, name: str, data: bytes | str, bucket: str = bucket, **fields: Any) -> Any:
        """`fields` are those of the JSON API, such as `metadata` and `contentEncoding`."""
        data = data.encode() if isinstance(data, str) else data
        head = "--b\r\nContent-Type: application/json\r\n\r\n" + json.dumps({"name": name} | fields)
        body = head.encode() + b"\r\n--b\r\nContent-Type: x/y\r\n\r\n" + data + b"\r\n--b--\r\n"
        path = f"/upload/storage/v1/b/{bucket}/o?uploadType=multipart"
        return json.loads(self._send("POST", path, body, "multipart/related; boundary=b"))

    def seed(self, files: Iterable[tuple[str, Path | str]], bucket: str = bucket) -> None:
        """Stores (name, local file) pairs. In memory, objects from one file share its bytes."""
        pairs = [(name, str(Path(file).resolve())) for name, file in files]
        self._send("POST", "/_/seed", {"Bucket": bucket, "Files": pairs})

    def compose(self, name: str, sources: Iterable[str]) -> None:
        body = {"sourceObjects": [{"name": source} for source in sources]}
        self._send("POST", self._object(name, self.bucket) + "/compose", body)

    def get(self, name: str, bucket: str = bucket) -> bytes:
        return self._send("GET", self._object(name, bucket) + "?alt=media")

    def stat(self, name: str, bucket: str = bucket) -> Any:
        """The object's JSON, or None."""
        try:
            return json.loads(self._send("GET", self._object(name, bucket)))
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None

    def delete(self, name: str, bucket: str = bucket) -> None:
        self._send("DELETE", self._object(name, bucket))

    def names(self, prefix: str = "", bucket: str = bucket) -> list[str]:
        names: list[str] = []
        query = {"prefix": prefix}
        while True:
            page = json.loads(self._send("GET", f"/storage/v1/b/{bucket}/o?{urlencode(query)}"))
            names += [item["name"] for item in page.get("items", [])]
            if "nextPageToken" not in page:
                return names
            query["pageToken"] = page["nextPageToken"]

    def download(self, prefix: str, folder: Path, bucket: str = bucket) -> Path:
        """Copies all under a prefix that ends in "/" into a local folder."""
        for name in self.names(prefix, bucket):
            if not name.endswith("/"):
                file = folder / name.removeprefix(prefix)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self.get(name, bucket))
        return folder

    # Faults

    def configure(self, **settings: Any) -> None:
        """Changes these settings and keeps the others. All start at zero.

        delay           seconds before each reply
        bandwidth       bytes a second for each connection, either way
        page_size       at most so many entries in a page of a listing
        empty_pages     an empty page, with a token, before each real one
        token           answer 401 without a bearer token that starts so
        public          but not to a GET that has no token at all
        requester_pays  answer 400 without a billing project
        empty_folder    a top folder that is no object, as in a hierarchical bucket
        forget_uploads  in memory, keep only the size and checksum of what clients upload
        """
        self._send("POST", "/_/configure", settings)

    def inject(
        self,
        action: str | int,
        ops: str = "",
        name: str = "",
        *,
        times: int = 1,
        skip: int = 0,
        every: int = 1,
        after: int = 0,
        status: int = 0,
    ) -> None:
        """Makes requests go wrong: `times` of them (-1: no end), after `skip`, one in `every`.

        `ops` lists, with commas, some of bucket, list, stat, read, insert, start and chunk (of a
        resumable upload), compose, copy, move, patch and delete. `name` is a regular expression to
        find in the object's name. The action is a status to answer with, or one of:

        drop          hang up without carrying the call out
        lose_reply    carry it out, then hang up, or answer `status` if that is given
        hold          wait for heal() before carrying it out; drop it if the client has left
        hold_reply    carry it out, then send nothing until the client leaves or heal() is called
        cut           hang up `after` so many bytes of the reply's body
        stall         the same, but hold first
        corrupt       flip a bit of a download, or of an upload's body
        ignore_range  send the whole object, with status 200
        unfinished    answer a copy with a token to go on with, unless it has that
        keep_less     keep only 256 KiB of a chunk, and say so
        """
        if isinstance(action, int):
            action, status = "status", action
        fault = {"action": action, "status": status, "ops": ops, "name": name, "after": after}
        self._send("POST", "/_/inject", fault | {"times": times, "skip": skip, "every": every})

    def heal(self) -> None:
        """Removes all faults, and lets held requests go on."""
        self._send("POST", "/_/heal")

    def wait_until_held(self, count: int = 1) -> None:
        wait_until(lambda: self.state()["held"] >= count)

    # Counters

    def state(self) -> Any:
        """`requests` by op, `bytes_sent`, `bytes_received`, `connections`, `most_at_once` and `log`
        (op, name and range) since reset_counters(); each fault's `hits`; how many are `held`."""
        state = json.loads(self._send("GET", "/_/state"))
        return state | {"requests": Counter(state["requests"])}

    def reset_counters(self) -> None:
        self._send("POST", "/_/reset")

    def cpu_seconds(self) -> float:
        """What the proxy has used so far."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    @staticmethod
    def _object(name: str, bucket: str) -> str:
        return f"/storage/v1/b/{bucket}/o/{quote(name, safe='')}"

    def _send(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json"
    ) -> bytes:
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        headers = {"Content-Type": content_type, "Accept-Encoding": "gzip"}
        request = urllib.request.Request(self.direct_url + path, body, headers, method=method)
        with self._opener.open(request) as reply:
            return bytes(reply.read())
