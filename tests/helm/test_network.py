"""Who can reach whom, by the rendered NetworkPolicies and Kubernetes' rules for reading them."""

import pytest

OURS = ("gateway", "triton", "migrate", "models", "reindex", "bulk")
OTHERS = {  # A namespace, and the pod's labels.
    "neighbour": ("music", {"app": "uploads"}),
    "postgres": ("music", {"app": "postgres"}),
    "prometheus": ("monitoring", {}),
    "proxy": ("ingress", {}),
    "dns": ("kube-system", {}),
    "kuberay": ("ray", {"app.kubernetes.io/component": "kuberay-operator"}),
    "stranger": ("other", {}),
}


@pytest.fixture
def network(render, pod_templates):
    def network(*arguments):
        resources = render(*arguments)
        policies = [
            each["spec"] for (kind, _), each in resources.items() if kind == "NetworkPolicy"
        ]
        labels = [t["metadata"]["labels"] for t in pod_templates(list(resources.values()))]
        pods = OTHERS | {each["app.kubernetes.io/component"]: ("music", each) for each in labels}

        def reaches(source, target, port):
            leaves = allowed(policies, pods[source], "egress", "to", pods[target], port)
            return leaves and allowed(policies, pods[target], "ingress", "from", pods[source], port)

        return reaches

    return network


def allowed(policies, pod, direction, side, other, port):
    own = [p for p in policies if is_peer(p, pod) and direction.title() in p["policyTypes"]]
    return not own or any(
        port in [each["port"] for each in rule.get("ports") or [{"port": port}]]
        and (not rule.get(side) or any(is_peer(peer, other) for peer in rule[side]))
        for policy in own
        for rule in policy.get(direction) or []
    )


def is_peer(peer, pod):
    namespace, labels = pod
    name = "kubernetes.io/metadata.name"
    spaces = peer.get("namespaceSelector", {"matchLabels": {name: "music"}})
    return all(
        selector.get("matchLabels", {}).items() <= have.items()
        for selector, have in ((spaces, {name: namespace}), (peer.get("podSelector", {}), labels))
    )


@pytest.mark.parametrize(
    ("target", "port", "sources"),
    [
        ("gateway", 50051, {"neighbour", "postgres"}),
        ("gateway", 8080, {"prometheus", "proxy"}),
        ("triton", 8000, set()),
        ("triton", 8001, {"gateway", "reindex", "bulk"}),
        ("triton", 8002, {"prometheus"}),
        ("bulk", 6379, {"bulk"}),
        ("bulk", 8265, {"bulk", "kuberay"}),
    ],
)
def test_who_comes_in(network, target, port, sources):
    reaches = network("everything")
    assert {source for source in (*OURS, *OTHERS) if reaches(source, target, port)} == sources


@pytest.mark.parametrize(
    ("target", "port", "sources"),
    [
        ("postgres", 5432, {"gateway", "migrate", "reindex", "bulk"}),
        ("stranger", 5432, set()),
        ("dns", 53, set(OURS) - {"triton"}),
        ("stranger", 443, {"models", "bulk", "gateway"}),
    ],
)
def test_who_goes_out(network, target, port, sources):
    reaches = network("everything")
    assert {source for source in OURS if reaches(source, target, port)} == sources


def test_a_gateway_with_no_separation_to_download_cannot_leave_the_cluster(network):
    assert not network("cpu")("gateway", "stranger", 443)


def test_an_empty_list_admits_nobody(network):
    reaches = network("cpu", "networkPolicy.clients=[]", "networkPolicy.prometheus=[]")
    for target, port in (("gateway", 50051), ("gateway", 8080), ("triton", 8002)):
        assert not any(reaches(source, target, port) for source in OTHERS)
