"""A real server, the demo, and headless Chromium."""

import contextlib
import json
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

# `cargo xtask test browser` builds both.
BUILT = Path(__file__).parents[3] / "target/debug"
SERVER, DEMO = BUILT / "elitea-policy-server", BUILT / "examples/console-demo"


@contextlib.contextmanager
def running(command, folder):
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield (
                line.split()[-1] for line in process.stdout if " at " in line or " with " in line
            )
        finally:
            process.send_signal(signal.SIGINT)


class Server:
    def __init__(self, console, folder):
        self.console, self.folder = console, folder
        self.url = console.removesuffix("/console")

    def command(self, *arguments):
        return subprocess.check_output([SERVER, *arguments], cwd=self.folder, text=True).strip()

    def token(self, user, role="admin", project=None):
        within = [f"--project={project}"] if project else []
        return self.command("token", "create", "--user", user, "--role", role, *within)

    def api(self, token, resource, body=None, *, method=None, below=""):
        request = urllib.request.Request(
            f"{self.url}/api/v2/elitea_core/{resource}/prompt_lib/7{below}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            method=method,
        )
        with urllib.request.urlopen(request) as response:
            return json.load(response)


@pytest.fixture
def server(tmp_path):
    with running([SERVER, "serve", "--listen", "127.0.0.1:0"], tmp_path) as printed:
        yield Server(next(printed), tmp_path)


@pytest.fixture
def demo(tmp_path):
    """The console's address, and the tokens of two administrators."""
    with running([DEMO], tmp_path) as printed:
        yield next(printed), next(printed), next(printed)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def sign_in(browser):
    """Opens the console in a new browser profile. A script or policy error fails the test."""
    contexts, errors = [], []

    def sign_in(console, token):
        contexts.append(browser.new_context())
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line))
        page.clock.install()
        page.goto(console)
        page.get_by_label("API token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert errors == []
