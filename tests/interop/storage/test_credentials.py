"""Where credentials come from, and that they are looked for only when a service needs them.

Google's client is the real one. The metadata server and the HTTPS service are mocks.
"""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, joist
from servers import PICTURE, Exchange, Site, make_certificate, reply

ACCOUNT = "/computeMetadata/v1/instance/service-accounts/"
TOKEN = json.dumps({"access_token": "secret", "expires_in": 3600, "token_type": "Bearer"}).encode()


@pytest.fixture
def site():
    with Site() as site:
        site.fallback = reply(404, b"")
        yield site


@pytest.fixture
def env(site, tmp_path):
    """A machine with no credentials, whose metadata server is `site`."""
    ours = {"HOME": str(tmp_path), "GCE_METADATA_ROOT": site.url("").removeprefix("http://")}
    return {"PATH": os.environ["PATH"]} | ours


def touch(endpoint, env, *key_file):
    """Reads and writes at an endpoint, as if it were the service."""
    command = [BUILD / "tests/touch_bucket", endpoint, *key_file]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def serve_account(site):
    site.routes[ACCOUNT + "default/"] = reply(200, b'{"email": "default", "scopes": []}')
    site.routes[ACCOUNT + "default/token"] = reply(200, TOKEN)


def test_a_google_machine_uses_its_own_account(gcs, site, env):
    serve_account(site)
    gcs.configure(token="secret")
    assert (touch(gcs.url, env).stderr, gcs.names()) == ("", ["touched"])
    assert sum("/token" in seen.path for seen in site.seen) == 1


@pytest.mark.parametrize("named_by", ["variable", "setting"])
def test_a_key_file_signs_its_own_token(gcs, site, env, tmp_path, named_by):
    key = subprocess.check_output(["openssl", "genpkey", "-quiet", "-algorithm", "RSA"], text=True)
    fields = {"type": "service_account", "client_email": "a@b.test", "private_key_id": "1"}
    file = tmp_path / "key.json"
    file.write_text(json.dumps(fields | {"private_key": key, "token_uri": site.url("/token")}))
    gcs.configure(token="ey")  # How every signed token starts.
    if named_by == "variable":
        done = touch(gcs.url, env | {"GOOGLE_APPLICATION_CREDENTIALS": str(file)})
    else:
        done = touch(gcs.url, env, file)
    assert (done.stderr, gcs.names(), site.seen) == ("", ["touched"], [])


class TakesUploads(Exchange):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()


def test_tokens_go_only_to_a_server_with_a_trusted_certificate(site, env, tmp_path):
    serve_account(site)
    certificate = make_certificate(tmp_path / "service.pem", "IP:127.0.0.1")
    with Site(certificate) as service:
        service.RequestHandlerClass = TakesUploads
        service.fallback = reply(200, b'{"name": "touched"}')
        assert "certificate" in touch(service.url(), env).stderr
        assert service.seen == []
        assert touch(service.url(), env | {"SSL_CERT_FILE": str(certificate)}).stderr == ""
        assert [seen.headers["Authorization"] for seen in service.seen] == ["Bearer secret"] * 2


def test_a_lack_of_credentials_says_what_to_do(gcs, env):
    assert "missing.json" in touch(gcs.url, env, "missing.json").stderr
    assert not gcs.state()["requests"]
    gcs.configure(token="secret")
    assert "gcloud auth application-default login" in touch(gcs.url, env).stderr


def test_a_public_bucket_is_read_without_credentials_but_not_written(gcs, env):
    gcs.configure(token="secret", public=True)
    assert "gcloud auth application-default login" in touch(gcs.url, env).stderr
    assert gcs.state()["requests"] == {"list": 1}


def test_credentials_that_were_not_there_at_first_are_found_after_a_refusal(gcs, site, env):
    """As on a Kubernetes node, whose metadata server may start after the pod."""
    gcs.inject("hold_reply", "list")
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(touch, gcs.url, env)
        gcs.wait_until_held()
        serve_account(site)
        gcs.configure(token="secret")
        gcs.heal()  # The list is sent again, with no token, and is refused.
    assert (done.result().stderr, gcs.names()) == ("", ["touched"])
    assert gcs.state()["requests"] == {"list": 3, "insert": 1}


@pytest.mark.parametrize("output", ["out", "gs://bucket/out"])
def test_local_and_emulated_jobs_look_for_no_credentials(gcs, site, env, tmp_path, output):
    os.mkfifo(tmp_path / "key.json")  # Opening it would hang.
    (tmp_path / "a.jpg").write_bytes(PICTURE)
    (tmp_path / "m.txt").write_text("a.jpg\n")
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json")}
    env |= gcs.env if output.startswith("gs:") else {}
    done = joist("images", "m.txt", "--output", output, env=env, cwd=tmp_path)
    assert (done.returncode, site.seen) == (0, [])
