import hashlib
import logging
import shutil

import grpc
import pytest
from servers import until

from singable.errors import InvalidInputError
from singable.gateway.keys import Keys
from singable.gateway.logs import JsonFormatter
from singable.gateway.settings import load_gateway_settings
from singable_client import RequestError, Tls
from singable_client.v1 import singable_pb2 as pb

READER, WRITER = "reader-key-0123456789", "writer-key-0123456789"
REVIEWER = "review-key-0123456789"
WRITES = {
    *("UpsertSong", "UpsertSongs", "PreviewUpsertSongs", "RestoreExtras"),
    *("DeleteSongs", "PreviewDeleteSongs", "DeleteBlocks"),
}
REVIEWS = {"ListItems", "DeleteItems", "Rescreen"}


@pytest.fixture
def keys(tmp_path):
    hashed = hashlib.sha256(WRITER.encode()).hexdigest()
    (tmp_path / "keys").write_text(
        f"# Ours\nreader read {READER}\n\nwriter write sha256:{hashed}\ndesk review {REVIEWER}\n"
    )
    return tmp_path / "keys"


def status(served, method, key):
    request = getattr(pb, f"{method.name}Request")()
    if method.name == "Export":  # All of it would need the `review` scope too.
        request.where["language"] = "en"
    metadata = [("authorization", f"Bearer {key}")] if key else []
    call = getattr(served.stub, method.name)
    try:
        reply = call(iter([request]) if method.client_streaming else request, metadata=metadata)
        if method.server_streaming:
            list(reply)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_every_method_needs_a_key_with_its_scope(serve, keys, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "singable")
    monkeypatch.setattr(caplog.handler, "formatter", JsonFormatter())
    served = serve(api_keys_file=keys)
    for method in pb.DESCRIPTOR.services_by_name["SingableService"].methods:
        right, wrong = (WRITER, READER) if method.name in WRITES else (READER, WRITER)
        if method.name in REVIEWS:
            right = REVIEWER
            assert status(served, method, READER) == "PERMISSION_DENIED"
        assert status(served, method, None) == "UNAUTHENTICATED"
        assert status(served, method, right + "x") == "UNAUTHENTICATED"
        assert status(served, method, wrong) == "PERMISSION_DENIED"
        assert status(served, method, right) in ("OK", "INVALID_ARGUMENT", "NOT_FOUND")
    assert served.client().ready()
    assert '"caller": "reader"' in caplog.text
    assert "key-0123" not in caplog.text


def test_a_key_is_revoked_with_no_restart(serve, keys):
    served = serve(api_keys_file=keys)
    info = pb.DESCRIPTOR.services_by_name["SingableService"].methods_by_name["Info"]
    assert status(served, info, READER) == "OK"
    keys.write_text("")
    until(lambda: status(served, info, READER) == "UNAUTHENTICATED")


@pytest.mark.parametrize(
    "line",
    [
        READER,
        f"a {READER} read",
        "a read short",
        f"a read {READER}\nb write {READER}",
        "a read sha256:0123456789abcdef",
    ],
)
def test_a_bad_keys_file_is_refused_without_quoting_it(keys, line):
    loaded = Keys(keys)
    keys.write_text(line)
    loaded.reload()
    assert loaded.caller(f"Bearer {READER}").name == "reader"
    with pytest.raises(InvalidInputError, match="keys line") as caught:
        Keys(keys)
    assert READER not in str(caught.value)


def test_only_loopback_is_served_without_authentication(keys):
    assert load_gateway_settings().host == "127.0.0.1"
    for host in ("localhost", "::1", "[::1]"):
        assert load_gateway_settings(host=host).is_loopback
    for host in ("0.0.0.0", "::", "", "gateway.example"):
        with pytest.raises(InvalidInputError, match="--allow-unauthenticated"):
            load_gateway_settings(host=host, tls_cert="a", tls_key="b")
        load_gateway_settings(host=host, api_keys_file=keys, tls_cert="a", tls_key="b")
        load_gateway_settings(host=host, tls_cert="a", tls_key="b", tls_client_ca="c")
        load_gateway_settings(host=host, allow_unauthenticated=True)


def test_keys_are_taken_in_the_clear_only_on_loopback_or_on_the_operators_word(keys):
    load_gateway_settings(api_keys_file=keys)
    for also in ({}, {"allow_unauthenticated": True}):
        with pytest.raises(InvalidInputError, match=r"in the clear.*--allow-plaintext"):
            load_gateway_settings(host="0.0.0.0", api_keys_file=keys, **also)
    load_gateway_settings(host="0.0.0.0", api_keys_file=keys, allow_plaintext=True)


def test_tls_is_served_and_a_renewed_certificate_is_taken_up(serve, pem, tmp_path):
    certificate, key = (shutil.copy(file, tmp_path) for file in pem["server"])
    served = serve(tls_cert=certificate, tls_key=key)
    assert served.client(tls=Tls(pem["server"][0])).info().songs == 6
    assert not served.client().ready()
    assert not served.client(tls=Tls(pem["stranger"][0])).ready()
    for new, old in zip(pem["renewed"], (certificate, key), strict=True):
        shutil.copy(new, old)
    assert served.client(tls=Tls(pem["renewed"][0])).ready()


def test_mutual_tls_admits_only_the_authoritys_clients(serve, pem):
    (certificate, key), authority = pem["server"], pem["client"][0]
    served = serve(tls_cert=certificate, tls_key=key, tls_client_ca=authority)
    assert served.client(tls=Tls(certificate, *pem["client"])).info().songs == 6
    for tls in (Tls(certificate), Tls(certificate, *pem["stranger"])):
        with pytest.raises(RequestError) as caught:
            served.client(tls=tls).info()
        assert caught.value.code == "unavailable"


def test_a_key_that_is_not_the_certificates_is_named(serve, pem):
    with pytest.raises(InvalidInputError, match="key are not"):
        serve(tls_cert=pem["server"][0], tls_key=pem["client"][1])


def test_a_port_in_use_is_not_shared(serve, served):
    for name in ("port", "http_port"):
        with pytest.raises(InvalidInputError, match="cannot listen"):
            serve(**{name: getattr(served.gateway.settings, name)})
