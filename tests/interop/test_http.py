"""`joist images` against servers that behave as the web does. All of them are on loopback."""

import gzip
import hashlib
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from harness import CASES, JOIST, Run, run_images, write_jsonl
from servers import (
    PICTURE,
    NameServer,
    Site,
    in_turn,
    make_certificate,
    picture,
    redirect,
    reply,
)

PRIVATE = "--allow-private-hosts"
NO_RETRIES = ("--retries", "0")
NO_TRUST = {"CURL_CA_BUNDLE": "", "SSL_CERT_FILE": "", "SSL_CERT_DIR": ""}


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other():
    with Site() as site:
        yield site


def outcomes(run):
    """Each row's id, with "ok" or its cause. No row may have two."""
    pairs = [(sample["id"], "ok") for sample in run.samples]
    pairs += [(row["id"], row["cause"]) for row in run.rejected]
    assert len(pairs) == len(dict(pairs)) == run.summary["read"], run.stderr
    return dict(pairs)


@pytest.fixture
def job(tmp_path):
    """Writes URLs, given by id, as a manifest; returns it and a fresh output folder."""
    numbers = itertools.count()

    def job(urls):
        rows = [{"id": name, "url": url} for name, url in urls.items()]
        return write_jsonl(tmp_path / "rows.jsonl", rows), tmp_path / f"out{next(numbers)}"

    return job


@pytest.fixture
def fetch(job):
    return lambda urls, *flags, **options: outcomes(
        run_images(*job(urls), PRIVATE, *flags, **options)
    )


def every(urls, outcome):
    return dict.fromkeys(urls, outcome)


def numbered(url, count):
    return {f"{url}{number}": f"{url}{number}" for number in range(count)}


def chunked(pieces, headers=()):
    def route(exchange):
        exchange.begin(200, [*headers, ("Transfer-Encoding", "chunked")])
        for piece in itertools.chain(pieces, [b""]):
            exchange.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))

    return route


def stall(exchange):
    exchange.rfile.read(1)


def test_redirects_are_followed(site, other, fetch):
    routes = {
        str(status): redirect(other.url("/a"), status) for status in (301, 302, 303, 307, 308)
    }
    routes["a/b/relative"] = redirect("../new name.jpg")
    urls = site.add(routes)
    assert fetch(urls) == every(urls, "ok")
    assert len(other.times("/a")) == 5
    assert site.times("/a/new%20name.jpg")


def test_redirect_loop_ends_after_ten_hops(site, fetch):
    assert fetch(site.add({"loop": redirect("/loop")})) == {"loop": "too_many_redirects"}
    assert len(site.seen) == 11


def test_redirects_stay_on_http(site, other, fetch, tmp_path):
    (tmp_path / "a.jpg").write_bytes(PICTURE)
    ftp = other.url("/a").replace("http", "ftp")
    urls = site.add({"file": redirect(f"file://{tmp_path}/a.jpg"), "ftp": redirect(ftp)})
    assert fetch(urls) == every(urls, "bad_url")


def test_password_in_a_url_is_not_passed_to_another_host(site, other, fetch):
    site.add({"a": redirect(other.url("/b"))})
    assert fetch({"a": site.url("/a", "user:word@127.0.0.1")}) == {"a": "ok"}
    assert "Authorization" in site.seen[0].headers
    assert "Authorization" not in other.seen[0].headers


def test_removed_picture_fails_its_checksum(site, tmp_path):
    routes = {"kept": reply(), "gone": redirect("/removed"), "removed": reply(body=picture("gray"))}
    urls = site.add(routes)
    md5 = hashlib.md5(PICTURE).hexdigest()
    rows = [{"id": name, "url": urls[name], "md5": md5} for name in ("kept", "gone")]
    manifest = write_jsonl(tmp_path / "rows.jsonl", rows)
    result = outcomes(run_images(manifest, tmp_path / "out", PRIVATE, "--checksum-column", "md5"))
    assert result["kept"] == "ok"
    assert "checksum" in result["gone"]


def test_page_or_empty_body_is_not_an_image(site, fetch):
    page = reply(body=b"<html>Sign in</html>", headers=[("Content-Type", "image/jpeg")])
    urls = site.add({"page": page, "empty": reply(body=b""), "204": reply(204, b"")})
    assert fetch(urls) == every(urls, "not_an_image")


def test_image_is_accepted_however_it_is_labelled_or_framed(site, fetch):
    def until_close(exchange):
        exchange.begin(200, [("Connection", "close")])
        exchange.wfile.write(PICTURE)

    packed = gzip.compress(PICTURE)
    urls = site.add(
        {
            "no-type": reply(),
            "wrong-type": reply(headers=[("Content-Type", "text/html")]),
            "gzip": reply(body=packed, headers=[("Content-Encoding", "gzip")]),
            "not-an-encoding": reply(headers=[("Content-Encoding", "UTF-8")]),
            "chunks": chunked([PICTURE[:1], PICTURE[1:99], PICTURE[99:]]),
            "gzip-chunks": chunked([packed[:20], packed[20:]], [("Content-Encoding", "gzip")]),
            "until-close": until_close,
        }
    )
    assert fetch(urls) == every(urls, "ok")


def test_lasting_status_fails_without_a_retry_even_with_an_image(site, fetch):
    routes = {f"http_{status}": reply(status) for status in (302, 403, 404, 410)}
    assert fetch(site.add(routes)) == {name: name for name in routes}
    assert len(site.seen) == len(routes)


@pytest.mark.parametrize(("status", "form"), [(429, "seconds"), (503, "date")])
def test_retry_after_pauses_that_host_alone(site, other, fetch, status, form):
    def busy(exchange):
        value = "1" if form == "seconds" else formatdate(time.time() + 2, usegmt=True)
        reply(status, b"", [("Retry-After", value)])(exchange)

    site.fallback = in_turn(busy, reply())
    urls = numbered(site.url("/"), 3) | numbered(other.url("/"), 5)
    assert fetch(urls, "--per-host", "1") == every(urls, "ok")
    refused, resumed, *_ = site.seen
    assert resumed.time - refused.time >= 1
    assert other.seen[-1].time < resumed.time


def test_retry_after_beyond_the_cap_fails_at_once(site, fetch):
    urls = site.add({"later": reply(429, b"", [("Retry-After", "61")]), "now": reply()})
    assert fetch(urls, "--per-host", "1") == {"later": "http_429", "now": "ok"}
    assert len(site.seen) == 2


def test_passing_failures_are_retried_with_growing_jittered_waits(site, other, fetch):
    def cut_short(exchange):
        # The whole picture is there, so only the length tells that something is missing.
        exchange.begin(200, [("Content-Length", len(PICTURE) + 1), ("Connection", "close")])
        exchange.wfile.write(PICTURE)

    statuses = (429, 500, 502, 503, 504, 520)
    failing = {f"http_{status}": reply(status) for status in statuses}
    broken = {"reset": lambda exchange: exchange.reset(), "cut-short": cut_short}
    recovering = {f"then-ok-{name}": in_turn(r, reply()) for name, r in (failing | broken).items()}
    urls = site.add(failing) | other.add(broken | recovering)

    expected = {name: name for name in failing} | every(broken, "connection")
    assert fetch(urls) == expected | every(recovering, "ok")
    assert len(other.times("/cut-short")) == 3
    second_waits = []
    for name in failing:
        first, second, third = site.times(f"/{name}")
        assert second - first >= 0.5 and third - second >= 1
        second_waits.append(third - second)
    assert max(second_waits) - min(second_waits) > 0.02


def test_closed_port_is_a_connection_failure(fetch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
        assert fetch({"a": url}, *NO_RETRIES) == {"a": "connection"}


@pytest.mark.parametrize(("flags", "cap"), [((), 64), (("--per-host", "3"), 3)])
def test_host_gets_its_cap_and_no_more_even_through_redirects(site, other, fetch, flags, cap):
    waiting = set()
    counts = []
    full = threading.Event()

    def slow(exchange):
        waiting.add(exchange)
        counts.append(len(waiting))
        if len(waiting) == cap:
            full.set()
        full.wait(10)
        time.sleep(0.05)
        waiting.remove(exchange)
        reply()(exchange)

    site.fallback = slow
    other.fallback = lambda exchange: redirect(site.url(exchange.path))(exchange)
    urls = numbered(site.url("/"), 2 * cap) | numbered(other.url("/via"), 2 * cap)
    assert fetch(urls, *flags) == every(urls, "ok")
    assert max(counts) == cap
    assert len({seen.client_port for seen in site.seen}) == cap, "connections are kept alive"


def test_timeout_covers_the_whole_transfer_and_stalls_nobody_else(site, fetch):
    def drip(exchange):
        exchange.begin(200, [("Content-Length", len(PICTURE))])
        for byte in PICTURE:
            exchange.wfile.write(bytes([byte]))
            time.sleep(0.2)

    def slow_hop(exchange):
        time.sleep(0.4)
        redirect("/hops")(exchange)

    slow = site.add({"stall": stall, "drip": drip, "hops": slow_hop})
    good = numbered(site.url("/"), 20)
    assert fetch(slow | good, "--timeout", "1") == every(slow, "timeout") | every(good, "ok")
    assert max(site.times(f"/{number}")[0] for number in range(20)) < site.times("/stall")[0] + 1


def test_large_slow_bodies_wait_on_disk_while_other_hosts_go_on(site, other, tmp_path):
    body = PICTURE + os.urandom(2_000_000)
    overtaken = threading.Event()

    def pause_midway(exchange):
        exchange.begin(200, [("Content-Length", len(body))])
        exchange.wfile.write(body[:1_500_000])
        if overtaken.wait(20):
            exchange.wfile.write(body[1_500_000:])

    def after_a_moment(exchange):
        time.sleep(0.2)
        reply(body=body)(exchange)
        if len(other.seen) == 200:
            overtaken.set()

    site.fallback, other.fallback = pause_midway, after_a_moment
    urls = [*numbered(site.url("/"), 40), *numbered(other.url("/"), 200)]
    rows = [{"url": url, "md5": hashlib.md5(body).hexdigest()} for url in urls]
    flags = [PRIVATE, *NO_RETRIES, "--checksum-column", "md5", "--memory-limit", "128MB"]

    run = run_images(write_jsonl(tmp_path / "rows.jsonl", rows), tmp_path / "out", *flags)

    assert (run.summary["written"], run.rejected) == (240, [])


def test_size_limit_counts_bytes_after_decompression(site, fetch):
    def announced(exchange):
        exchange.begin(200, [("Content-Length", 10**12)])
        exchange.wfile.write(PICTURE)
        stall(exchange)

    packed = gzip.compress(PICTURE + bytes(65 << 20), 1)
    urls = site.add(
        {
            "endless": chunked(itertools.repeat(bytes(1 << 20))),
            "packed": reply(body=packed, headers=[("Content-Encoding", "gzip")]),
            "announced": announced,
        }
    )
    assert fetch(urls) == every(urls, "too_large")


def test_odd_urls_are_encoded_once(site, fetch):
    rows = json.loads((CASES / "manifests" / "expected.json").read_text())["urls_odd.txt"]["rows"]
    urls = {row["request"]: row["url"].replace("https://example.com", site.url()) for row in rows}
    assert fetch(urls) == every(urls, "ok")
    assert sorted(seen.path for seen in site.seen) == sorted(urls)


def test_control_characters_never_reach_a_request(site, fetch):
    urls = {"line": site.url("/a\r\nX-Extra: 1"), "nul": site.url("/a\0.jpg")}
    assert fetch(urls) == every(urls, "bad_url")
    assert not site.seen


def test_robots_tag_is_honoured_when_it_addresses_joist(site, fetch):
    def tagged(*values):
        return reply(headers=[("X-Robots-Tag", value) for value in values])

    closed = {word: tagged(word) for word in ("noai", "noimageai", "noindex", "noimageindex")}
    closed |= {"ours": tagged("joist: noai"), "second": tagged("otherbot: all", "NoAI")}
    closed["not-utf-8"] = tagged("noai, caf\xe9")
    allowed = {"theirs": tagged("otherbot: noai"), "harmless": tagged("nofollow")}
    assert fetch(site.add(closed | allowed)) == every(closed, "robots_tag") | every(allowed, "ok")


def test_request_names_joist_and_ignores_the_environment(site, other, fetch, tmp_path):
    (tmp_path / ".netrc").write_text("default login user password word\n")
    env = dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"), other.url())
    env |= {"no_proxy": "", "NO_PROXY": "", "HOME": str(tmp_path)}
    assert fetch({"a": site.url("/a")}, env=env) == {"a": "ok"}
    assert re.fullmatch(r"joist/[\d.]+", site.seen[0].headers["User-Agent"])
    assert "Authorization" not in site.seen[0].headers
    assert not other.seen


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_loopback_needs_the_flag(site, job, host):
    run = run_images(*job({"a": site.url("/a", host)}))
    assert run.status != 0
    assert PRIVATE in run.stderr
    assert not site.seen


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("trusted") / "site.pem", "IP:127.0.0.1")


@pytest.fixture
def secure(certificate):
    with Site(certificate) as site:
        yield site


@pytest.mark.parametrize("variable", NO_TRUST)
def test_https_trusts_the_named_authorities(secure, certificate, fetch, tmp_path, variable):
    value = certificate
    if variable == "SSL_CERT_DIR":
        value = tmp_path / "authorities"
        value.mkdir()
        shutil.copy(certificate, value)
        subprocess.run(["openssl", "rehash", value], check=True)
    urls = numbered(secure.url("/"), 4)
    env = NO_TRUST | {variable: str(value)}
    assert fetch(urls, "--per-host", "1", env=env) == every(urls, "ok")
    assert len({seen.client_port for seen in secure.seen}) == 1


@pytest.mark.parametrize("file", ["", "missing.pem"])
def test_https_refuses_an_untrusted_certificate(secure, fetch, file):
    assert fetch({"a": secure.url("/a")}, env=NO_TRUST | {"SSL_CERT_FILE": file}) == {"a": "tls"}
    assert not secure.seen


def test_https_refuses_a_certificate_for_another_name(fetch, tmp_path):
    certificate = make_certificate(tmp_path / "other.pem", "DNS:other.test")
    with Site(certificate) as secure:
        env = NO_TRUST | {"SSL_CERT_FILE": str(certificate)}
        assert fetch({"a": secure.url("/a")}, env=env) == {"a": "tls"}
        assert not secure.seen


def test_named_proxy_carries_every_request(site, other, secure, certificate, fetch):
    tunnel = f"127.0.0.1:{secure.server_port}"
    other.routes[tunnel] = secure.tunnel
    urls = {"plain": site.url("/a"), "secure": secure.url("/b")}
    env = NO_TRUST | {"SSL_CERT_FILE": str(certificate), "no_proxy": "*"}
    assert fetch(urls, "--proxy", other.url(), env=env) == every(urls, "ok")
    assert {seen.path for seen in other.seen} == {site.url("/a"), tunnel}
    assert not site.seen


def test_refused_tunnel_is_blamed_on_the_proxy(other, secure, fetch):
    other.fallback = reply(403, b"")
    assert fetch({"a": secure.url("/a")}, "--proxy", other.url(), *NO_RETRIES) == {"a": "proxy"}


@pytest.fixture
def names():
    isolated = len(Path("/proc/net/route").read_text().splitlines()) <= 1
    if not isolated or os.geteuid() != 0:
        pytest.skip("a name server needs the network namespace that ./dev makes")
    with NameServer() as names:
        yield names


@pytest.fixture
def resolving(names, job, tmp_path):
    """Runs the job with `names` as its only resolver, beside one local picture that succeeds."""
    (tmp_path / "local.jpg").write_bytes(PICTURE)
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    (tmp_path / "nsswitch.conf").write_text("hosts: dns\n")
    script = (
        'for f in resolv.conf nsswitch.conf; do mount --bind $f /etc/$f || exit; done; exec "$@"'
    )

    def resolving(urls, *flags):
        manifest, output = job({"local": "local.jpg"} | urls)
        command = ["unshare", "--mount", "sh", "-c", script, "sh", JOIST, "images", manifest]
        command += ["--output", output, *flags]
        # Far less time than the resolver takes to give up.
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=25)
        result = outcomes(Run(done.returncode, done.stdout, done.stderr, output))
        assert result.pop("local") == "ok"
        return result

    return resolving


def test_slow_lookups_stall_neither_other_hosts_nor_the_end(site, resolving):
    slow = {f"slow{number}": site.url("/a", f"slow{number}.test") for number in range(100)}
    good = numbered(site.url("/", "site.test"), 50)
    unknown = {"unknown": site.url("/a", "unknown.test")}
    result = resolving(slow | good | unknown, PRIVATE, "--timeout", "2", *NO_RETRIES)
    assert result == every(slow, "timeout") | every(good, "ok") | every(unknown, "dns")


def test_a_name_is_looked_up_by_one_request_at_a_time(site, names, resolving):
    urls = numbered(site.url("/", "site-late.test"), 50)
    assert resolving(urls, PRIVATE, *NO_RETRIES) == every(urls, "ok")
    assert names.most_unanswered == 1


def test_name_is_judged_by_its_address(site, resolving):
    assert resolving({"a": site.url("/a", "site.test")}) == {"a": "private_address"}
    assert not site.seen


def test_targets_and_redirects_are_judged_behind_a_proxy(site, other, resolving):
    private = {"literal": site.url("/a"), "named": site.url("/a", "site.test")}
    for name, url in list(private.items()):
        private[f"to-{name}"] = f"http://outside.test/{name}"
        other.routes[private[f"to-{name}"]] = redirect(url)
    only_the_proxy_knows = {"outside": "http://outside.test/a", "slow": "http://slow.test/a"}
    result = resolving(private | only_the_proxy_knows, "--proxy", other.url())
    assert result == every(private, "private_address") | every(only_the_proxy_knows, "ok")
    assert len(other.seen) == 4
