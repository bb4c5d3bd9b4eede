"""Tokens, providers, their keys, and what stops a gateway from starting."""

import re
from pathlib import Path

import pytest

from servers import DidNotStart, Reply, bearer, static_token
from wire import *

TOKENS = [static_token("ann", project_id=7, user_id=1), static_token("bob", project_id=8)]
LOOPBACK = {"egress_allowlist": ["127.0.0.1"]}


def test_a_token_is_needed_names_the_caller_and_is_not_passed_on(start, provider):
    policy = {"guardrails": [entry("input", SECRETS, scope={"project_ids": [7]})]}
    server = start(policy, config={"tokens": TOKENS})
    for headers in {}, bearer("eve"), bearer(TOKENS[0]["sha256"]):
        assert server.post(CHAT, request(CHAT), headers).code == (401, "invalid_api_key")
        assert server.get("/llm/v1/models", headers).status == 401
    server.post(CHAT, request(CHAT, KEY), bearer("ann") | {"x-project-id": "8"})
    server.post(MESSAGES, request(MESSAGES, KEY), {"x-api-key": "bob"})
    assert [r.json["messages"][0]["content"] for r in provider.requests] == [AWS, KEY]
    assert not any({"authorization", "x-api-key"} & r.headers.keys() for r in provider.requests)


def test_a_call_goes_to_the_first_provider_of_its_api_and_model(start, provider, tmp_path):
    def named(name, **settings):
        (tmp_path / name).write_text(f"{name}-FAKE\r\n")
        secret = f"{{{{secret.{name}}}}}"
        return {
            "name": name,
            "url": f"{provider.url}/{name}/",
            "api_key_secret": secret,
            **settings,
        }

    providers = [
        named("a", api="anthropic"),
        named("b", models=["GPT-*"]),
        named("c", models=["m"]),
    ]
    policy = LOOPBACK | {"guardrails": [entry("input", SECRETS, scope={"providers": ["C"]})]}
    server = start(policy, config={"providers": providers, "secrets_dir": str(tmp_path)})
    for route, model in (MESSAGES, "gpt-9"), (CHAT, "gpt-9"), (CHAT, "M"):
        server.post(route, request(route, KEY, model=model), bearer("own"))
    assert server.post(CHAT, request(CHAT, model="other")).code == (404, "model_not_found")
    assert server.post(CHAT, request(CHAT), {"origin": "https://a.example"}).status == 403
    assert [
        (r.path, r.headers.get("authorization"), r.headers.get("x-api-key"), KEY.encode() in r.raw)
        for r in provider.requests
    ] == [
        ("/a/messages", None, "a-FAKE", True),
        ("/b/chat/completions", "Bearer b-FAKE", None, True),
        ("/c/chat/completions", "Bearer c-FAKE", None, False),
    ]
    (tmp_path / "c").write_text("rotated-FAKE")
    provider.default = lambda r: Reply({"error": {"message": r.headers["authorization"]}}, 401)
    message = server.post(CHAT, request(CHAT)).json["error"]["message"]
    assert message == "Bearer [REDACTED:provider-key]"
    assert provider.requests[-1].headers["authorization"] == "Bearer rotated-FAKE"


def test_a_model_scope_cannot_be_dodged_by_naming_no_model(start):
    server = start({"guardrails": [entry("input", FALCON, scope={"models": ["m"]})]})
    for body in {"input": "project falcon"}, request(RESPONSES, "project falcon", model="m "):
        assert server.post(RESPONSES, body).code == (400, "invalid_request")


def test_a_name_with_a_private_address_needs_its_own_item(start, provider):
    config = {"providers": [{"name": "p", "url": f"http://localhost:{provider.server_port}"}]}
    assert start({}, config=config).post(CHAT, request(CHAT)).code == (502, "egress_denied")
    assert not provider.requests
    named = start({"egress_allowlist": ["localhost"]}, config=config)
    assert named.post(CHAT, request(CHAT)).status == 200


def test_a_provider_over_tls_must_be_trusted(start, tls_mock):
    upstream = "--upstream", tls_mock.url
    assert start({}, *upstream, env=tls_mock.trust).post(CHAT, request(CHAT)).status == 200
    assert start({}, *upstream).post(CHAT, request(CHAT)).code == (502, "upstream_unavailable")
    assert len(tls_mock.requests) == 1


def test_the_configuration_in_the_manual_starts_a_gateway(start):
    """No call is made: its providers are the real ones."""
    page = (Path(__file__).parents[3] / "docs" / "gateway.md").read_text()
    [config] = re.findall(r"```yaml\n(gateway:.*?)```", page, re.DOTALL)
    keys = {"ANTHROPIC_API_KEY": "FAKE", "OPENAI_API_KEY": "FAKE"}
    saved_on_windows = "\ufeff" + config.replace("\n", "\r\n")
    for text in config, saved_on_windows:
        assert start(scoped(project_ids=[7]), config=text, env=keys).get("/healthz").status == 200


def scoped(**scope):
    return {"rate_limits": [{"name": "r", "scope": scope, "rate_limit": {"requests_per_min": 1}}]}


def one_provider(**settings):
    return {"providers": [{"name": "p", "url": "http://127.0.0.1:9", **settings}]}


@pytest.mark.parametrize(
    ("policy", "flags", "config", "cause"),
    [
        ({}, ["--listen", "0.0.0.0:0"], {}, "needs `gateway.tokens`"),
        (scoped(project_ids=[7]), [], {}, "`r` selects by `project_ids`"),
        (scoped(user_ids=[1]), [], {"tokens": TOKENS[1:]}, "`r` selects by `user_ids`"),
        (scoped(project_ids=[7], agent_ids=[1]), [], {"tokens": TOKENS}, "use `serve`"),
        (scoped(providers=["opnai"]), [], {}, "which has: upstream"),
        ({}, [], {"tokens": [{"sha256": "ann"}]}, "64 hex digits"),
        ({}, [], {"providers": []}, "no provider"),
        ({}, [], one_provider(), "name it in `egress_allowlist`"),
        ({}, [], one_provider(url="http://u:FAKE@127.0.0.1"), "no user name or password"),
        (LOOPBACK, [], one_provider(api_key_secret="sk-FAKE"), "{{secret.NAME}}"),
        (LOOPBACK, [], one_provider(api_key_secret="{{secret.K}}"), "`K` is not set"),
        ({}, [], {"provider": []}, "providers"),
    ],
)
def test_a_gateway_that_could_not_do_its_job_does_not_start(start, policy, flags, config, cause):
    with pytest.raises(DidNotStart) as refusal:
        start(policy, *flags, config=config)
    assert cause in str(refusal.value) and "FAKE" not in str(refusal.value)
