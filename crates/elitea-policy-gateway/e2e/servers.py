"""A scripted HTTP server and the gateway under test, both on free loopback ports."""

import contextlib
import hashlib
import http.client
import json
import os
import socket
import subprocess
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HANG_UP = object()


@dataclass
class Reply:
    """`body` is JSON, bytes, or (with `Reply.events`) chunks that are written one by one."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    chunks: object = None
    delay: float = 0

    @classmethod
    def events(cls, chunks):
        return cls(chunks=chunks, headers={"content-type": "text/event-stream"})


@dataclass
class Message:
    """A request that a mock received, or a response that the gateway gave."""

    headers: dict
    raw: bytes
    path: str = ""
    status: int = 0
    peer: object = None

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def code(self):
        return self.status, self.json["error"]["code"]

    @property
    def events(self):
        lines = self.raw.splitlines()
        return [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]


def as_bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        mock = self.server
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Message(headers, raw, self.path, peer=self.client_address)
        mock.requests.append(request)
        reply = mock.script.popleft() if mock.script else mock.default
        reply = reply(request) if callable(reply) else reply
        try:
            self.answer(reply if isinstance(reply, Reply) else Reply(reply))
        except OSError:
            mock.cancelled.set()
            self.close_connection = True

    do_GET = do_POST

    def answer(self, reply):
        time.sleep(reply.delay)
        self.send_response(reply.status)
        for name, value in ({"content-type": "application/json"} | reply.headers).items():
            self.send_header(name, value)
        if reply.chunks is None:
            self.send_header("content-length", len(as_bytes(reply.body)))
            self.end_headers()
            self.wfile.write(as_bytes(reply.body))
            return
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in reply.chunks:
            if chunk is HANG_UP:
                self.close_connection = True
                return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    """Answers from `script`, then with `default`. A reply may be a function of the request."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def reset(self):
        self.script, self.requests, self.default = deque(), [], {}
        self.cancelled = threading.Event()

    def handle_error(self, *_):
        """The gateway resets the connections of calls that it gives up on."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.02)
    raise AssertionError("the condition never held")


def wait_for_port(port, seconds=20):
    wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None, seconds)


@contextlib.contextmanager
def process(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as child:
        try:
            yield child
        finally:
            child.kill()


def send(url, body=None, headers=None, method=None):
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request(
            method or ("GET" if body is None else "POST"),
            url.partition(parts.netloc)[2],
            None if body is None else as_bytes(body),
            {"content-type": "application/json"} | (headers or {}),
        )
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        return Message(headers, response.read(), status=response.status)


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def static_token(token, **identity):
    return {"sha256": hashlib.sha256(token.encode()).hexdigest(), **identity}


class DidNotStart(Exception):
    pass


class Server:
    """One `elitea-policy-server` process, with no environment but the one given."""

    def __init__(self, folder, policy, *flags, config=None, env=None, command="gateway"):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_file = folder / f"{self.port}.log"
        policy_file, config_file = folder / f"{self.port}.json", folder / f"{self.port}.yaml"
        policy_file.write_text(json.dumps({"version": 1} | policy))
        is_text = isinstance(config, str)
        config_file.write_text(config if is_text else json.dumps({"gateway": config or {}}))
        if "--listen" not in flags:
            flags = [*flags, "--listen", f"127.0.0.1:{self.port}"]
        files = ["--policy", policy_file, "--config", config_file]
        with self.log_file.open("w") as log:
            self.child = subprocess.Popen(
                [os.environ["ELITEA_TEST_SERVER"], command, *files, *flags],
                env=env or {},
                cwd=folder,
                stdout=log,
                stderr=log,
            )
        wait_until(lambda: self.child.poll() is not None or self.get("/healthz").status == 200)
        if self.child.returncode is not None:
            raise DidNotStart(self.log)

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path, headers=None):
        return send(self.url + path, headers=headers)

    def post(self, route, body, headers=None):
        return send(f"{self.url}/llm/v1/{route}", body, headers)

    def metric(self, name):
        lines = self.get("/metrics").raw.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.wait()
        assert "panicked" not in self.log
        assert "FAKE" not in self.log, "a secret or inspected text is in the log"


def within_one_minute(seconds=8):
    """Windows follow the clock, so a test starts only if it has time to end in the same one."""
    left = 60 - time.time() % 60
    if left < seconds:
        time.sleep(left)
