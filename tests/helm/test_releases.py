"""Install, upgrade and roll back against a real API server. No container runs here."""

import itertools

import pytest
from kube_api import Namespace, Refused

pytestmark = pytest.mark.slow

WITH_PODS = ("Deployment", "CronJob", "RayJob")
NUMBERS = itertools.count()


class Release:
    def __init__(self, api_server, chart, values):
        self.namespace = Namespace(api_server, f"release-{next(NUMBERS)}")
        self._chart = ("singable", chart, *values)

    def helm(self, *arguments, failing=None):
        """The jobs that ran, in order."""
        ran = []

        def run_job(pod):
            ran.append(pod["metadata"]["labels"]["app.kubernetes.io/component"])
            return ran[-1] != failing

        output = self.namespace.helm(*arguments, run_job=run_job)
        assert "warning" not in output.lower(), output  # As of pod security, or an unknown field.
        return ran

    def deploy(self, *options, failing=None):
        return self.helm("upgrade", "--install", *self._chart, *options, failing=failing)

    def pods(self, pod_templates):
        found = [self.namespace.list(kind) for kind in WITH_PODS]
        return pod_templates([[each["spec"] for each in kind.values()] for kind in found])


@pytest.mark.parametrize("values", ["cpu", "gpu", "everything"])
def test_install_upgrade_and_roll_back(api_server, chart, values_files, pod_templates, values):
    release = Release(api_server, chart, values_files[values])
    assert release.deploy() == ["migrate", "models"]
    first = release.pods(pod_templates)
    assert len(first) >= 2
    for template in first:
        release.namespace.create_pod(template)

    changes = ("--set=images.singable.tag=0.2.0", "--set=gateway.lanes.audio.workers=2")
    assert release.deploy(*changes) == ["migrate", "models"]
    for before, after in zip(first, release.pods(pod_templates), strict=True):
        assert before != after
        release.namespace.create_pod(after)

    assert release.helm("rollback", "singable") == ["models"]
    assert release.pods(pod_templates) == first

    release.helm("uninstall", "singable")
    for kind in (*WITH_PODS, "Job", "Service", "NetworkPolicy", "PersistentVolumeClaim"):
        assert not release.namespace.list(kind)


def test_certificates_outlast_upgrades_and_new_names_keep_the_authority(api_server, chart):
    release = Release(api_server, chart, ())

    def certificates(*options):
        release.deploy(*options)
        secrets = release.namespace.list("Secret")
        return [secrets[f"singable-{name}-tls"]["data"] for name in ("gateway", "triton")]

    gateway, triton = certificates()
    assert certificates("--set=images.singable.tag=0.2.0") == [gateway, triton]
    renamed, same = certificates("--set=gateway.tls.extraNames={songs.example.com}")
    assert (renamed["ca.crt"], same) == (gateway["ca.crt"], triton)
    assert renamed["tls.crt"] != gateway["tls.crt"]


def test_a_gateway_with_no_secrets_and_no_chosen_user_is_admitted(api_server, chart, pod_templates):
    release = Release(api_server, chart, ())
    release.deploy(
        "--set=gateway.apiKeys.secretName=,gateway.allowUnauthenticated=true,encryptedByMesh=true",
        *(f"--set=podSecurityContext.{id}=null" for id in ("runAsUser", "runAsGroup", "fsGroup")),
    )
    for template in release.pods(pod_templates):
        assert "runAsUser" not in release.namespace.create_pod(template)["spec"]["securityContext"]


def test_the_namespace_refuses_a_pod_that_is_not_restricted(api_server, chart):
    release = Release(api_server, chart, ())
    with pytest.raises(Refused, match="violates PodSecurity"):
        release.deploy("--set=securityContext.allowPrivilegeEscalation=true")


def test_a_failed_job_changes_no_pod_and_a_second_try_goes_on(api_server, chart, pod_templates):
    release = Release(api_server, chart, ())
    with pytest.raises(Refused, match="singable-migrate"):
        release.deploy(failing="migrate")
    assert not release.pods(pod_templates)

    assert release.deploy() == ["migrate", "models"]
    serving = release.pods(pod_templates)
    with pytest.raises(Refused, match="singable-models"):
        release.deploy("--set=images.singable.tag=0.2.0", failing="models")
    assert release.pods(pod_templates) == serving
