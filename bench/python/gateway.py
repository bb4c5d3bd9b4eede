"""The gateway beside nginx, which inspects nothing, and LiteLLM. Both gateways mask secrets."""

# needs: server nginx wrk

import asyncio
import contextlib
import http.client
import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import _proxies
from _harness import OURS, report
from _proxies import Proxy

SIDES = {OURS: _proxies.ours, "nginx": _proxies.nginx, "LiteLLM": _proxies.litellm}
KEY = "AKIA" + "FAKE" * 4
PROSE = "The deploy failed twice on Tuesday, so please list what changed and who approved it. "
ROUNDS = 10
STREAMS = 2000
CALL = "Gateway, 1 KB chat call"
CONVERSATIONS = {"100 KB": 100_000, "1 MB": 1_000_000}
CONVERSATION_CALLS = 20
HEADERS = {"content-type": "application/json", "authorization": f"Bearer {_proxies.API_KEY}"}
HEADER_LINES = [f"{name}: {value}" for name, value in HEADERS.items()]
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "m"}


def request(**extra: object) -> str:
    messages = [
        {"role": "system", "content": PROSE * 3},
        {"role": "user", "content": PROSE * 8},
    ]
    return json.dumps({"model": "m", "messages": messages, **extra})


def conversation(size: int) -> bytes:
    """An agent's history of about `size` bytes: prose, tool calls and their results, one secret."""
    messages: list[object] = [{"role": "system", "content": f"{PROSE} Deploy with {KEY}."}]
    while size > 0:
        name = f"call_{len(messages)}"
        function = {"name": "search", "arguments": json.dumps({"query": PROSE, "limit": 10})}
        rows = [{"id": row, "status": "open", "title": PROSE} for row in range(10)]
        turn = [
            {"role": "user", "content": PROSE * 2},
            {
                "role": "assistant",
                "tool_calls": [{"id": name, "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": name, "content": json.dumps(rows, indent=1)},
            {"role": "assistant", "content": "\n\n".join([PROSE * 3] * 3)},
        ]
        messages += turn
        size -= len(json.dumps(turn))
    return json.dumps({"model": "m", "messages": messages}).encode()


def answer() -> str:
    message = {"role": "assistant", "content": PROSE * 9}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    usage = {"prompt_tokens": 220, "completion_tokens": 170, "total_tokens": 390}
    return json.dumps(HEAD | {"object": "chat.completion", "choices": choices, "usage": usage})


def quickest(proxy: Proxy, body: bytes, calls: int) -> tuple[float, str]:
    """The nanoseconds of the quickest of some calls on one connection, and what the model said."""
    times = []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.port)) as connection:
        for _ in range(calls):
            started = time.perf_counter_ns()
            connection.request("POST", proxy.path, body, HEADERS)
            received = connection.getresponse().read()
            times.append(time.perf_counter_ns() - started)
    return min(times), json.loads(received)["choices"][0]["message"]["content"]


def load(folder: Path, proxy: Proxy, connections: int) -> tuple[float, float]:
    """Requests a second, and the median latency in microseconds."""
    script = folder / "load.lua"
    script.write_text(f"""
        wrk.method, wrk.body = "POST", [==[{request()}]==]
        function done(run, latency)
            local failed = run.errors.status + run.errors.read + run.errors.connect
            print(failed, run.requests / run.duration * 1e6, latency:percentile(50))
        end""")
    command = [os.environ["BENCH_WRK"], "-t1", f"-c{connections}", "-d1s", "-s", str(script)]
    command += [word for line in HEADER_LINES for word in ("-H", line)]
    output = subprocess.check_output([*command, proxy.url], text=True)
    failed, rate, median = map(float, output.splitlines()[-1].split())
    if failed:
        raise RuntimeError(f"{failed} calls to {proxy.url} failed")
    return rate, median


def calls(folder: Path) -> None:
    with contextlib.ExitStack() as running:
        provider = running.enter_context(_proxies.fixed_provider(folder, answer()))
        proxies = {
            n: running.enter_context(start(folder, provider.port)) for n, start in SIDES.items()
        }
        answers = {name: quickest(p, request().encode(), 1)[1] for name, p in proxies.items()}
        everyone = {"direct": provider} | proxies
        medians = [{n: load(folder, p, 1)[1] for n, p in everyone.items()} for _ in range(ROUNDS)]
        rates = [{n: load(folder, p, 32)[0] for n, p in proxies.items()} for _ in range(ROUNDS)]
        direct = min(turn["direct"] for turn in medians)
        for name, proxy in proxies.items():
            rate, added = max(t[name] for t in rates), min(t[name] for t in medians) - direct
            is_nginx = name == "nginx"
            report(CALL, name, rate, "req/s", target="0.4x" * is_nginx, answer=answers[name])
            report(f"{CALL}, added median", name, added * 1000, target="0.5x" * is_nginx)
            peak = proxy.memory_kib("VmHWM") / 1024
            report(f"{CALL}, peak memory", name, peak, "MiB", target="<=50" * (name == OURS))


def conversations(folder: Path) -> None:
    with _proxies.reading_provider(folder, answer()) as provider:
        for name, start in SIDES.items():
            with start(folder, provider.port) as proxy:
                for size, length in CONVERSATIONS.items():
                    row = f"Gateway, {size} conversation"
                    nanoseconds, said = quickest(proxy, conversation(length), CONVERSATION_CALLS)
                    report(row, name, nanoseconds, answer=said)
                    report(f"{row}, peak memory", name, proxy.memory_kib("VmHWM") / 1024, "MiB")


async def endless_answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Sends some deltas, of which the last has a secret and ends in the start of another."""
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
    for text in [PROSE] * 5 + [f"{KEY} marks the end. {PROSE} AKIA"]:
        choices = [{"index": 0, "delta": {"content": text}}]
        event = json.dumps(HEAD | {"object": "chat.completion.chunk", "choices": choices})
        writer.write(f"data: {event}\n\n".encode())
    with contextlib.suppress(ConnectionError), contextlib.closing(writer):
        await reader.read()


async def open_stream(proxy: Proxy, must_mask: bool) -> asyncio.StreamWriter:
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy.port)
    body = request(stream=True)
    head = [f"POST {proxy.path} HTTP/1.1", "host: proxy", f"content-length: {len(body)}"]
    writer.write("\r\n".join([*head, *HEADER_LINES, "", body]).encode())
    received = await asyncio.wait_for(reader.readuntil(b"the end"), 60)
    if (KEY.encode() in received) == must_mask:
        raise RuntimeError(f"{proxy.url} did not treat the secret as expected")
    return writer


async def streams(folder: Path) -> None:
    provider = await asyncio.start_server(endless_answer, "127.0.0.1", 0, backlog=STREAMS)
    for name, start in SIDES.items():
        with start(folder, provider.sockets[0].getsockname()[1]) as proxy:
            writers = [await open_stream(proxy, name != "nginx")]
            before = proxy.memory_kib("VmRSS")
            while len(writers) <= STREAMS:
                writers += await asyncio.gather(
                    *(open_stream(proxy, name != "nginx") for _ in range(50))
                )
            each = (proxy.memory_kib("VmRSS") - before) / STREAMS
        for writer in writers:
            writer.close()
        row = f"Gateway, memory for each of {STREAMS:,} open streams"
        report(row, name, each, "KiB", target="<=64" * (name == OURS))
    provider.close()
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})


def main() -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.sched_setaffinity(0, _proxies.OTHER_CORES)
    with tempfile.TemporaryDirectory() as folder:
        calls(Path(folder))
        conversations(Path(folder))
        asyncio.run(streams(Path(folder)))


if __name__ == "__main__":
    main()
