"""What the chart renders, with no cluster."""

import re
import shlex
import subprocess

import pytest
from typer.main import get_command

from singable.cli import app
from singable.gateway.settings import GatewaySettings
from singable.settings import Settings

ALL_VALUES = pytest.mark.parametrize("values", ["cpu", "gpu", "everything"])


@pytest.fixture
def pods(render, pod_templates):
    """The spec of each component's last pod template."""

    def pods(*arguments):
        templates = pod_templates(list(render(*arguments).values()))
        return {
            t["metadata"]["labels"]["app.kubernetes.io/component"]: t["spec"] for t in templates
        }

    return pods


def variables(pod):
    return {e["name"]: e.get("value") or e["valueFrom"] for e in pod["containers"][0]["env"]}


def bundle(pod):
    return pod["initContainers"][0]["env"][0]["value"]


def test_lint(need, chart, values_files):
    subprocess.run(
        [need("helm"), "lint", "--strict", chart, *values_files["everything"]], check=True
    )


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("gateway.replica=3", "replica"),
        ("gateway.lanes.text.workers=0", "workers"),
        ("models.target=gpu", "target"),
        ("postgres.url=postgresql://a:b@c/d", "url"),
        ("networkPolicy.clients[0].matchLabels.app=uploads", "matchLabels"),
        ("gateway.apiKeys.secretName=", "anyone could read"),
        ("gateway.tls.clientCaSecretName=clients", "needs gateway.tls.secretName"),
        ("models.target=tensorrt", "triton.resources.limits asks for none"),
        ("gateway.device=cuda", "gateway.resources.limits asks for none"),
        ("triton.autoscaling.cpuPercent=0", "needs cpuPercent or waitingRequests"),
        ("triton.autoscaling.waitingRequests=2", "set monitoring.rules.enabled"),
        ("bulk.enabled=true", "needs bulk.command"),
        (
            "monitoring.rules.enabled=true,monitoring.rules.disabled={Slow}",
            "no alert is named Slow",
        ),
    ],
)
def test_a_mistake_in_the_values_is_named(render, setting, named):
    with pytest.raises(ValueError, match=re.escape(named)):
        render("cpu", setting)


@ALL_VALUES
def test_every_variable_is_a_setting_and_secrets_are_only_named(render, pods, values):
    """A misspelt variable would be ignored in silence."""
    fields = Settings.model_fields | GatewaySettings.model_fields
    known = {f"SINGABLE_{name.upper()}" for name in fields}
    for pod in pods(values).values():
        found = variables(pod)
        assert {name for name in found if name.startswith("SINGABLE_")} <= known
        for name in found.keys() & {"SINGABLE_CATALOGUE", "PGPASSWORD"}:
            assert "secretKeyRef" in found[name]
    assert "Secret" not in {kind for kind, _ in render(values)}


@ALL_VALUES
def test_every_pod_is_sealed_and_has_its_resources(render, pod_templates, values):
    for template in pod_templates(list(render(values).values())):
        pod = template["spec"]
        assert pod["enableServiceLinks"] is pod["automountServiceAccountToken"] is False
        for container in pod.get("initContainers", []) + pod["containers"]:
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert container["resources"]["limits"]["memory"]
            assert container["resources"]["requests"]["cpu"]


def test_an_extra_variable_replaces_the_charts(pods):
    found = pods("everything")
    env = found["gateway"]["containers"][0]["env"]
    assert [each.get("value") for each in env if each["name"] == "SINGABLE_THREADS"] == ["3"]
    assert "SINGABLE_MAX_AUDIO_MINUTES" in variables(found["bulk"])
    assert "SINGABLE_MAX_AUDIO_MINUTES" not in variables(found["triton"])


def test_with_tls_the_probes_use_http(pods):
    for values, protocol in (("gpu", "grpc"), ("everything", "httpGet")):
        [gateway] = pods(values)["gateway"]["containers"]
        assert all(
            protocol in gateway[f"{kind}Probe"] for kind in ("startup", "liveness", "readiness")
        )


def test_the_gateway_is_told_where_its_secrets_are_mounted(pods):
    gateway = pods("everything")["gateway"]
    [secrets] = (volume["projected"] for volume in gateway["volumes"] if "projected" in volume)
    mounted = {
        f"/secrets/{item['path']}": (source["secret"]["name"], item["key"])
        for source in secrets["sources"]
        for item in source["secret"]["items"]
    }
    names = ("API_KEYS_FILE", "TLS_CERT", "TLS_KEY", "TLS_CLIENT_CA")
    assert [mounted[variables(gateway)[f"SINGABLE_{name}"]] for name in names] == [
        ("singable-keys", "keys"),
        ("certificate", "tls.crt"),
        ("certificate", "tls.key"),
        ("clients", "ca.crt"),
    ]


def test_engines_are_built_on_the_kind_of_gpu_that_serves(pods):
    found = pods("everything")
    for placement in ("nodeSelector", "tolerations"):
        assert found["models"][placement] == found["triton"][placement]
    assert found["models"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert "nvidia.com/gpu" not in found["migrate"]["containers"][0]["resources"]["limits"]


@pytest.mark.parametrize(
    ("setting", "builds"),
    [
        ("triton.nodeSelector.gpu=other", True),
        ("images.triton.tag=other", True),
        ("models.whisper=openai/whisper-tiny", True),
        ("models.revision=2", True),
        ("triton.replicas=5,triton.resources.limits.memory=20Gi,models.keep=9", False),
    ],
)
def test_only_what_goes_into_the_models_makes_a_new_build(pods, setting, builds):
    changed = pods("gpu", setting)
    assert (bundle(changed["triton"]) != bundle(pods("gpu")["triton"])) == builds
    assert f"--output={bundle(changed['gateway'])}" in changed["models"]["containers"][0]["command"]


def test_replicas_are_left_to_the_autoscaler(render):
    resources = render("everything")
    assert resources["Deployment", "singable-gateway"]["spec"]["replicas"] == 2
    assert "replicas" not in resources["Deployment", "singable-triton"]["spec"]


def test_long_release_names_give_short_and_distinct_names(render):
    first, second = (render("everything", release="a" * 52 + end) for end in "bc")
    assert not first.keys() & second.keys()
    assert max(len(name) for _, name in first) <= 52
    assert max(len(name) for kind, name in first if kind == "RayJob") <= 47  # KubeRay's limit.


def test_the_ray_jobs_entrypoint_is_a_command_line_of_ours(render):
    [job] = (each for (kind, _), each in render("everything").items() if kind == "RayJob")
    program, name, *arguments = shlex.split(job["spec"]["entrypoint"])
    options = get_command(app).commands[name].make_context(name, arguments).params
    assert (program, options["ray"], options["workers"]) == ("singable", "auto", 4)
