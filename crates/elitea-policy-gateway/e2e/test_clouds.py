"""The three cloud detectors, against loopback mocks of their documented shapes."""

import base64
import json
from urllib.parse import parse_qs

import botocore.session
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.serialize import create_serializer
from botocore.validate import validate_parameters
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from servers import Reply
from wire import *

TEXT = "🦊 ann, ann at a.test"


@pytest.fixture
def cloud(start, tls_mock, provider):
    """Gives a function from the mock's answers to what the provider then gets, or the status."""

    def cloud(detector, env, fail_mode="closed", **options):
        detector = {"action": "mask", "endpoint": tls_mock.url} | detector
        guardrail = entry("input", detector, fail_mode=fail_mode)
        policy = {"guardrails": [guardrail], "egress_allowlist": ["127.0.0.1"]}
        server = start(policy, env=env | tls_mock.trust, **options)

        def outcome(*answers, role="user"):
            tls_mock.script += answers
            reply = server.post(CHAT, {"model": "m", "messages": [{"role": role, "content": TEXT}]})
            assert not tls_mock.script
            return (
                provider.requests[-1].json["messages"][0]["content"]
                if reply.status == 200
                else reply.status
            )

        return outcome

    return cloud


def marker(label):
    return f"[REDACTED:{label}]"


AZURE = {"type": "azure_content_safety", "api_key_secret": "{{secret.K}}"}


def severities(**by_category):
    return {"categoriesAnalysis": [{"category": c, "severity": s} for c, s in by_category.items()]}


def test_azure_categories_and_blocklists(cloud, tls_mock):
    outcome = cloud(
        AZURE | {"categories": {"Hate": 2, "SelfHarm": 4}, "blocklists": ["b"]}, {"K": "FAKE"}
    )
    clean = severities(Hate=0, SelfHarm=2)
    assert outcome(clean) == TEXT
    assert outcome(severities(Hate=0, SelfHarm=4)) == marker("self_harm")
    assert outcome(clean | {"blocklistsMatch": [{"blocklistName": "b"}]}) == marker("blocklist")
    for no_verdict in {}, severities(Hate=0), severities(Hate=0, SelfHarm=None):
        assert outcome(no_verdict) == 503
    call = tls_mock.requests[0]
    assert call.path == "/contentsafety/text:analyze?api-version=2024-09-01"
    assert call.headers["ocp-apim-subscription-key"] == "FAKE"
    assert call.json == {
        "text": TEXT,
        "categories": ["Hate", "SelfHarm"],
        "blocklistNames": ["b"],
        "outputType": "FourSeverityLevels",
    }


def test_azure_prompt_shields_read_tool_results_as_documents(cloud, tls_mock):
    outcome = cloud(AZURE | {"prompt_shields": True}, {"K": "FAKE"})
    calm = {"userPromptAnalysis": {"attackDetected": False}}
    assert outcome(calm) == TEXT
    attack = calm | {"documentsAnalysis": [{"attackDetected": True}]}
    assert outcome(attack, role="tool") == marker("prompt_injection")
    assert outcome(calm, role="tool") == 503
    assert [call.json for call in tls_mock.requests[:2]] == [
        {"userPrompt": TEXT},
        {"documents": [TEXT]},
    ]
    assert tls_mock.requests[0].path.startswith("/contentsafety/text:shieldPrompt?")


def test_an_open_entry_keeps_what_azure_found_before_or_after_a_failure(cloud):
    detector = {"action": "block", "categories": {"Hate": 2, "Sexual": 2}, "prompt_shields": True}
    outcome = cloud(AZURE | detector, {"K": "FAKE"}, "open")
    calm, attack = ({"userPromptAnalysis": {"attackDetected": found}} for found in (False, True))
    assert outcome(severities(Hate=4, Sexual=0), Reply(status=429)) == 400
    assert outcome(severities(Sexual=4), calm) == 400
    assert outcome(Reply(status=429), attack) == 400
    assert outcome(severities(Hate=0, Sexual=0), Reply(status=429)) == TEXT
    assert outcome(severities(Hate=4, Sexual=0), Reply(calm, delay=3)) == 400


ARN = "arn:aws:bedrock:eu-west-1:123456789012:guardrail/abc123"
BEDROCK = {
    "type": "bedrock_guardrails",
    "region": "eu-west-1",
    "guardrail_identifier": ARN,
    "guardrail_version": "3",
    "access_key_id_secret": "{{secret.ID}}",
    "secret_access_key_secret": "{{secret.SECRET}}",
}
AWS_KEYS = {"ID": KEY, "SECRET": "FAKE/secret+key", "SESSION": "FAKE=session"}


@pytest.fixture(scope="module")
def apply_guardrail():
    """botocore's description of the operation, read from its own files."""
    service = botocore.session.Session().get_service_model("bedrock-runtime")
    return service.operation_model("ApplyGuardrail")


@pytest.mark.parametrize("session", [None, AWS_KEYS["SESSION"]])
def test_the_bedrock_request_and_signature_equal_botocores(
    cloud, tls_mock, apply_guardrail, session
):
    extra = {"session_token_secret": "{{secret.SESSION}}"} if session else {}
    assert cloud(BEDROCK | extra, AWS_KEYS)({"action": "NONE"}) == TEXT
    [call] = tls_mock.requests
    parameters = {"guardrailIdentifier": ARN, "guardrailVersion": "3", **call.json}
    expected = create_serializer("rest-json").serialize_to_request(parameters, apply_guardrail)
    assert call.path == expected["url_path"]
    assert call.json == {"source": "INPUT", "content": [{"text": {"text": TEXT}}]}
    signed = AWSRequest("POST", tls_mock.url + call.path, expected["headers"], call.raw)
    signer = SigV4Auth(Credentials(KEY, AWS_KEYS["SECRET"], session), "bedrock", "eu-west-1")
    signed.context["timestamp"] = call.headers["x-amz-date"]
    signer._modify_request_before_signing(signed)
    to_sign = signer.string_to_sign(signed, signer.canonical_request(signed))
    signer._inject_signature_to_request(signed, signer.signature(to_sign, signed))
    assert call.headers["authorization"] == signed.headers["Authorization"]
    assert call.headers.get("x-amz-security-token") == session


def test_bedrock_assessments(cloud, apply_guardrail):
    outcome = cloud(BEDROCK, AWS_KEYS)

    def intervened(**assessment):
        validate_parameters(assessment, apply_guardrail.output_shape.members["assessments"].member)
        return outcome({"action": "GUARDRAIL_INTERVENED", "assessments": [assessment]})

    def sensitive(entities=(), regexes=()):
        return intervened(sensitiveInformationPolicy={"piiEntities": entities, "regexes": regexes})

    name = {"type": "NAME", "match": "ann", "action": "ANONYMIZED"}
    ignored = {"type": "URL", "match": "a.test", "action": "NONE", "detected": True}
    assert sensitive([name, name, ignored]) == TEXT.replace("ann", marker("pii:name"))
    assert sensitive([name | {"match": "elsewhere"}]) == marker("pii:name")
    assert sensitive(regexes=[{"name": "Staff Id", "action": "BLOCKED"}]) == marker(
        "regex:staff_id"
    )
    attack = {"type": "PROMPT_ATTACK", "confidence": "LOW", "action": "BLOCKED"}
    assert intervened(contentPolicy={"filters": [attack]}) == marker("prompt_injection")
    topic = {"name": "Tax", "type": "DENY", "action": "BLOCKED"}
    assert intervened(topicPolicy={"topics": [topic]}) == marker("denied_topic")
    words = {"customWords": [{"match": "🦊", "action": "BLOCKED"}], "managedWordLists": []}
    assert intervened(wordPolicy=words) == TEXT.replace("🦊", marker("blocked_word"))
    assert intervened() == marker("bedrock_intervened")
    partial = {
        "action": "NONE",
        "guardrailCoverage": {"textCharacters": {"guarded": 1, "total": 9}},
    }
    assert [outcome({}), outcome(partial)] == [503, 503]


TEMPLATE = "projects/p/locations/europe-west4/templates/t"
ARMOR = {"type": "model_armor", "template": TEMPLATE}
GRANT = {"access_token": "FAKE-token", "expires_in": 3599}
MATCH = {"executionState": "EXECUTION_SUCCESS", "matchState": "MATCH_FOUND"}


def armor(state="MATCH_FOUND", invocation="SUCCESS", **filters):
    result = {"filterMatchState": state, "invocationResult": invocation, "filterResults": filters}
    return {"sanitizationResult": result}


def test_model_armor_with_a_service_account(cloud, tls_mock):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    account = {"client_email": "a@p.test", "private_key": pem, "token_uri": tls_mock.url + "/token"}
    outcome = cloud(ARMOR | {"credentials_secret": "{{secret.SA}}"}, {"SA": json.dumps(account)})
    assert outcome(GRANT, armor("NO_MATCH_FOUND")) == TEXT

    token_call, call = tls_mock.requests
    form = parse_qs(token_call.raw.decode())
    assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
    signed, _, signature = form["assertion"][0].rpartition(".")
    key.public_key().verify(
        base64.urlsafe_b64decode(signature + "=="), signed.encode(), padding.PKCS1v15(), SHA256()
    )
    claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
    assert (claims["iss"], claims["aud"]) == ("a@p.test", account["token_uri"])
    assert (call.path, call.json) == (
        f"/v1/{TEMPLATE}:sanitizeUserPrompt",
        {"userPromptData": {"text": TEXT}},
    )
    assert call.headers["authorization"] == "Bearer FAKE-token"

    def sdp(**result):
        return outcome(armor(sdp={"sdpFilterResult": result}))

    fox = {"infoType": "PERSON_NAME", "location": {"byteRange": {"end": "4"}}}
    site = {"infoType": "URL", "location": {"codepointRange": {"start": "14", "end": "20"}}}
    masked = f"{marker('pii:person_name')} ann, ann at {marker('pii:url')}"
    assert sdp(inspectResult=MATCH | {"findings": [fox, site]}) == masked
    assert sdp(inspectResult=MATCH | {"findings": [fox], "findingsTruncated": True}) == 503
    assert sdp(deidentifyResult=MATCH) == marker("pii")
    harms = MATCH | {"raiFilterTypeResults": {"hate_speech": MATCH, "dangerous": {}}}
    assert outcome(armor(rai={"raiFilterResult": harms})) == marker("hate")
    jailbreak = {"piAndJailbreakFilterResult": MATCH}
    assert outcome(armor(pi_and_jailbreak=jailbreak)) == marker("prompt_injection")
    uris = {"maliciousUriFilterResult": MATCH | {"maliciousUriMatchedItems": [{"uri": "a.test"}]}}
    assert outcome(armor(malicious_uris=uris)) == TEXT.replace("a.test", marker("malicious_uri"))
    assert outcome(armor(csam={"csamFilterFilterResult": MATCH})) == marker("csam")
    assert outcome(armor()) == marker("model_armor_match")
    skipped = {"raiFilterResult": {"executionState": "EXECUTION_SKIPPED"}}
    for no_verdict in {}, armor("NO_MATCH_FOUND", "PARTIAL"), armor("NO_MATCH_FOUND", rai=skipped):
        assert outcome(no_verdict) == 503


def test_workload_identity_asks_only_the_server_that_the_operator_names(cloud, tls_mock):
    detector = ARMOR | {"auth_mode": "workload_identity"}
    assert cloud(detector, {})() == 503
    outcome = cloud(detector, {}, config={"google_metadata_url": tls_mock.url})
    assert outcome(GRANT, armor("NO_MATCH_FOUND")) == TEXT
    assert tls_mock.requests[0].headers["metadata-flavor"] == "Google"


def test_a_token_that_google_refuses_is_not_used_again(cloud, tls_mock):
    detector = ARMOR | {"auth_mode": "workload_identity"}
    outcome = cloud(detector, {}, config={"google_metadata_url": tls_mock.url})
    assert outcome(GRANT, Reply(status=401)) == 503
    assert outcome(GRANT | {"access_token": "FAKE-new"}, armor("NO_MATCH_FOUND")) == TEXT
    assert tls_mock.requests[-1].headers["authorization"] == "Bearer FAKE-new"
