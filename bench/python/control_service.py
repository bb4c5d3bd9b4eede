"""The control service on PostgreSQL: decisions, the spread of a stop, and a million stored runs."""
# needs: server nats-server wrk postgresql

import hashlib
import http.client
import json
import os
import re
import statistics
import tempfile
import time
from contextlib import AbstractContextManager
from typing import Any

from _harness import INPUTS, OURS, report
from _servers import listening, output_of, postgres, postgres_program

SERVER = os.environ["BENCH_SERVER"]
CLIENTS = 8
SECONDS = 2
ROUNDS = 5
PAUSES_PER_ROUND = 12_000
STOPS = 300
STORED_RUNS = 1_000_000
RUNS = "/api/v2/elitea_core/runs/prompt_lib"
APPROVALS = "/api/v2/elitea_core/approvals/prompt_lib"
SUSPENSIONS = "/api/v2/admin/execution_suspensions"


class Api:
    def __init__(self, port: int, token: str) -> None:
        self.port, self.token = port, token
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def text(self, method: str, path: str, body: object = None) -> str:
        headers = {"Authorization": f"Bearer {self.token}"}
        content = None if body is None else json.dumps(body).encode()
        self.connection.request(method, path, content, headers)
        answer = self.connection.getresponse()
        text = answer.read().decode()
        if answer.status >= http.HTTPStatus.BAD_REQUEST:
            raise RuntimeError(f"{path}: {text}")
        return text

    def post(self, path: str, body: object = None) -> Any:
        return json.loads(self.text("POST", path, body))

    def rate(self, lua_path: str, body: object, first: int = 0) -> float:
        """Requests a second from wrk. The path is a Lua expression in the request's number `n`."""
        script = f"""
            n = {first}
            wrk.headers["Authorization"] = "Bearer {self.token}"
            function request()
                n = n + 1
                return wrk.format("POST", {lua_path}, nil, '{json.dumps(body)}')
            end"""
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
            print(script, file=file, flush=True)
            load = ["-t1", f"-c{CLIENTS}", f"-d{SECONDS}s", "-s", file.name]
            summary = output_of(os.environ["BENCH_WRK"], *load, f"http://127.0.0.1:{self.port}")
        if "Non-2xx" in summary:
            raise RuntimeError(summary)
        return float(re.findall(r"Requests/sec: +([\d.]+)", summary)[0])


def serve(database: str, *flags: str) -> AbstractContextManager[int]:
    return listening(SERVER, "serve", "--listen=127.0.0.1:PORT", f"--database={database}", *flags)


def new_token(database: str) -> str:
    flags = ["--user=ada", "--role=admin", f"--database={database}"]
    return output_of(SERVER, "token", "create", *flags).strip()


def sql(database: str, statement: str) -> str:
    return output_of(postgres_program("psql"), "-XqAt", "-c", statement, database).strip()


def copy_rows(database: str, table: str, model: str, numbers: range, **changes: str) -> None:
    """Copies the row of the run `model` once for each number `n`, with some columns changed."""
    names = f"SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'"
    columns = [name for name in sql(database, names).split() if name != "id"]
    values = ", ".join(changes.get(column, column) for column in columns)
    series = f"generate_series({numbers.start}, {numbers.stop - 1}) AS n"
    rows = f"SELECT {values} FROM {table}, {series} WHERE run_id = '{model}'"
    sql(database, f"INSERT INTO {table} ({', '.join(columns)}) {rows}; ANALYZE {table}")


def pgbench_rate(database: str, **variables: object) -> float:
    flags = [f"--define={name}={value}" for name, value in variables.items()]
    flags += ["--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}", f"--time={SECONDS}"]
    script = f"--file={INPUTS / 'decision.pgbench.sql'}"
    summary = output_of(postgres_program("pgbench"), *flags, script, database)
    return float(re.findall(r"tps = ([\d.]+)", summary)[0])


def decisions(database: str, api: Api) -> None:
    """Both sides decide pauses of one project each, so every decision waits for one chain."""
    run_id = api.post(f"{RUNS}/7", {"agent_id": 1})["run_id"]
    digest = "sha256:" + "a" * 64
    pause = {"pause_id": "p", "toolkit": "slack", "tool": "send_message", "argument_digest": digest}
    api.post(f"{APPROVALS}/7/{run_id}", pause)
    per_side = ROUNDS * PAUSES_PER_ROUND
    for table in ("runs", "approvals"):
        project = f"7 + n / {per_side}"
        copy_rows(database, table, run_id, range(2 * per_side), run_id="n", project_id=project)
    sql(database, "INSERT INTO audit_heads VALUES (8, 0, repeat('0', 64))")
    peer = {
        "n": 0,
        "clients": CLIENTS,
        "token_digest": "sha256:" + hashlib.sha256(api.token.encode()).hexdigest(),
        "event_id": run_id,
        "event": sql(database, "SELECT event FROM audit_events WHERE project_id = 7"),
    }
    ours, theirs = [], []
    for first in range(0, per_side, PAUSES_PER_ROUND):
        path = f'"{APPROVALS}/7/" .. n .. "/p/decision"'
        ours.append(api.rate(path, {"action": "approve"}, first))
        theirs.append(pgbench_rate(database, first=per_side + first, **peer))
    output_of(SERVER, "audit", "verify", "--project=7", f"--database={database}")
    row = "Approval decision with its audit event, HTTP to PostgreSQL"
    report(row, OURS, max(ours), "req/s")
    report(row, "pgbench", max(theirs), "req/s", target="0.7x")


def stops(one: Api, other: Api) -> None:
    """From sending a suspension to one replica until the other's own copy holds it."""

    def wait_for(active: int) -> None:
        series = f'elitea_safety_suspensions_active{{scope="agent",source="manual"}} {active}\n'
        while series not in other.text("GET", "/metrics"):
            pass

    milliseconds = []
    for agent in range(1, STOPS + 1):
        request = {"scope": "agent", "project_id": 9, "application_id": agent, "reason": "a drill"}
        start = time.perf_counter()
        suspension = one.post(SUSPENSIONS, request)
        wait_for(1)
        milliseconds.append((time.perf_counter() - start) * 1000)
        one.post(f"{SUSPENSIONS}/{suspension['id']}:resume")
        wait_for(0)
    p99 = statistics.quantiles(milliseconds, n=100)[-1]
    report("Suspension reaches another replica, p99", OURS, p99, "ms", target="<=100")


def admissions(empty: Api, full: Api, full_database: str) -> None:
    request = {"agent_id": 1, "conversation_id": "c", "toolkit_types": ["slack", "jira"]}
    run_id = full.post(f"{RUNS}/7", request)["run_id"]
    full.post(f"{RUNS}/7/{run_id}/end", {"state": "succeeded"})
    copy_rows(
        full_database,
        "runs",
        run_id,
        range(STORED_RUNS),
        run_id="lpad(n::text, 36, '0')",
        agent_id="1 + n % 100",
        ended_at="ended_at - 86400e6 + n",
    )
    sql(full_database, "CHECKPOINT")
    rounds = [[api.rate(f'"{RUNS}/7"', request) for api in (full, empty)] for _ in range(ROUNDS)]
    with_runs, without = map(max, zip(*rounds, strict=True))
    row = "Admission with a million stored runs, HTTP to PostgreSQL"
    report(row, OURS, with_runs, "req/s")
    report(row, "no stored runs", without, "req/s", target="0.9x")


def main() -> None:
    nats_server = (os.environ["BENCH_NATS_SERVER"], "--addr=127.0.0.1", "--port=PORT")
    with postgres() as database, listening(*nats_server) as nats_port:
        token, nats = new_token(database), f"--nats=nats://127.0.0.1:{nats_port}"
        with serve(database, nats) as one, serve(database, nats) as other:
            stops(Api(one, token), Api(other, token))
        with serve(database) as port:
            decisions(database, Api(port, token))
    with postgres() as empty, postgres() as full, serve(empty) as one, serve(full) as other:
        admissions(Api(one, new_token(empty)), Api(other, new_token(full)), full)


if __name__ == "__main__":
    main()
