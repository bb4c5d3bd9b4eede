import contextlib
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from servers import Mock, Server
from wire import GUARDED


@pytest.fixture(scope="session")
def shared_provider():
    with Mock() as mock:
        yield mock


@pytest.fixture
def provider(shared_provider):
    shared_provider.reset()
    return shared_provider


@pytest.fixture(scope="session")
def gateway(shared_provider, tmp_path_factory):
    """Masks secrets and blocks `project falcon`, both ways."""
    folder = tmp_path_factory.mktemp("gateway")
    with Server(folder, GUARDED, "--upstream", shared_provider.url + "/v1") as server:
        yield server


@pytest.fixture
def stack():
    with contextlib.ExitStack() as exits:
        yield exits


@pytest.fixture
def start(provider, tmp_path, stack):
    """Starts a server with a policy, in front of `provider` unless its config names others."""

    def start(policy, *flags, config=None, **options):
        if "providers" not in (config or {}) and "--upstream" not in flags:
            flags = (*flags, "--upstream", provider.url + "/v1")
        return stack.enter_context(Server(tmp_path, policy, *flags, config=config, **options))

    return start


@pytest.fixture
def tls_mock(tmp_path):
    """A mock behind TLS. A server trusts it if it has `tls_mock.trust` as its environment."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=mock")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, SHA256())
    )
    file = tmp_path / "mock.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with Mock(context) as mock:
        mock.trust = {"SSL_CERT_FILE": str(file)}
        yield mock
