"""Starts the gateway and its peers on loopback ports, each as one worker on the first core."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from _servers import free_port

CORES = sorted(os.sched_getaffinity(0))
PROXY_CORES, OTHER_CORES = set(CORES[:1]), set(CORES[1:] or CORES)
PATH = "/llm/v1/chat/completions"
# LiteLLM wants a key of its own. The other sides get the same header, and pass it on.
API_KEY = "sk-" + secrets.token_hex(32)
_START_SECONDS = 180


@dataclass
class Proxy:
    port: int
    pid: int
    path: str = PATH

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}{self.path}"

    def memory_kib(self, field: str) -> int:
        """`VmRSS` is the resident memory now, and `VmHWM` its peak."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field))


@contextlib.contextmanager
def _serving(
    command: list[str], port: int, cores: set[int], env: dict[str, str] | None = None
) -> Iterator[Proxy]:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(pinned, env=env, stdout=quiet, stderr=quiet) as child:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_listening(port):
                if child.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"did not start: {' '.join(command)}")
                time.sleep(0.05)
            yield Proxy(port, child.pid)
        finally:
            child.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _nginx(
    folder: Path, upstream: str, location: str, cores: set[int]
) -> contextlib.AbstractContextManager[Proxy]:
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {folder};" for kind in kinds)
    config = folder / f"{port}.conf"
    config.write_text(f"""
        daemon off; master_process off; pid {folder}/{port}.pid;
        events {{ worker_connections 5000; }}
        http {{
            access_log off; keepalive_requests 100000000; {temporary} {upstream}
            client_max_body_size 32m; client_body_buffer_size 2m;
            server {{ listen 127.0.0.1:{port} backlog=4096; location / {{ {location} }} }}
        }}""")
    return _serving([os.environ["BENCH_NGINX"], "-e", "stderr", "-c", str(config)], port, cores)


def fixed_provider(folder: Path, answer: str) -> contextlib.AbstractContextManager[Proxy]:
    location = f"default_type application/json; return 200 '{answer}';"
    return _nginx(folder, "", location, OTHER_CORES)


@contextlib.contextmanager
def reading_provider(folder: Path, answer: str) -> Iterator[Proxy]:
    """Answers only once it has the whole request, which nginx's `return` does not wait for."""
    with fixed_provider(folder, answer) as fixed:
        location = f"""proxy_pass http://127.0.0.1:{fixed.port};
            proxy_pass_request_body off; proxy_set_header Content-Length "";"""
        with _nginx(folder, "", location, OTHER_CORES) as provider:
            yield provider


def nginx(folder: Path, provider: int) -> contextlib.AbstractContextManager[Proxy]:
    pool = "keepalive 128; keepalive_requests 100000000;"
    upstream = f"upstream provider {{ server 127.0.0.1:{provider}; {pool} }}"
    location = """proxy_pass http://provider; proxy_http_version 1.1;
        proxy_set_header Connection ""; proxy_buffering off;"""
    return _nginx(folder, upstream, location, PROXY_CORES)


def ours(folder: Path, provider: int) -> contextlib.AbstractContextManager[Proxy]:
    port, policy = free_port(), folder / "policy.json"
    detectors = [{"type": "secrets", "action": "mask"}]
    stages = ("input", "output")
    entries = [{"name": s, "guardrail": {"stage": s, "detectors": detectors}} for s in stages]
    policy.write_text(json.dumps({"version": 1, "guardrails": entries}))
    command = [os.environ["BENCH_SERVER"], "gateway", "--policy", str(policy)]
    command += ["--upstream", f"http://127.0.0.1:{provider}/v1", "--listen", f"127.0.0.1:{port}"]
    return _serving(command, port, PROXY_CORES)


@contextlib.contextmanager
def litellm(folder: Path, provider: int) -> Iterator[Proxy]:
    port, config = free_port(), folder / "litellm.yaml"
    names = ("aws_access_key", "aws_secret_key", "github_token", "slack_token")
    guardrail = {
        "guardrail": "litellm_content_filter",
        "mode": ["pre_call", "post_call"],
        "default_on": True,
        "patterns": [
            {"pattern_type": "prebuilt", "pattern_name": n, "action": "MASK"} for n in names
        ],
    }
    model = {"model": "openai/m", "api_base": f"http://127.0.0.1:{provider}/v1", "api_key": "k"}
    settings = {
        "model_list": [{"model_name": "m", "litellm_params": model}],
        "guardrails": [{"guardrail_name": "secrets", "litellm_params": guardrail}],
        "litellm_settings": {"telemetry": False},
    }
    config.write_text(json.dumps(settings))
    command = [str(Path(sys.executable).with_name("litellm")), "--config", str(config)]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    env = {
        "PATH": os.environ["PATH"],
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOG": "ERROR",
        "LITELLM_MASTER_KEY": API_KEY,
        "AIOHTTP_CONNECTOR_LIMIT": "5000",
        "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "5000",
    }
    with _serving(command, port, PROXY_CORES, env) as proxy:
        yield Proxy(proxy.port, proxy.pid, "/v1/chat/completions")
