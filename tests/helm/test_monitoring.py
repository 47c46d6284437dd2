import subprocess
from pathlib import Path

import yaml

TESTS = Path(__file__).with_name("alerts.yaml")


def alerts_of(resources):
    _, alerts = resources["PrometheusRule", "singable-rules"]["spec"]["groups"]
    return {rule["alert"]: rule for rule in alerts["rules"]}


def test_promtool_passes_the_rules(render, need, tmp_path):
    rules = render("gpu")["PrometheusRule", "singable-rules"]["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.dump(rules))
    tests = TESTS.read_text()
    for component in ("gateway", "triton"):
        tests = tests.replace(f"${component}", f'namespace="music", job="singable-{component}"')
    (tmp_path / "tests.yaml").write_text(tests)
    command = [need("promtool"), "test", "rules", tmp_path / "tests.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_is_tested_firing_and_quiet_and_is_in_the_manual(render, chart):
    tests = yaml.safe_load(TESTS.read_text())["tests"]
    cases = [case for test in tests for case in test.get("alert_rule_test", [])]
    tested = {(case["alertname"], "exp_alerts" in case) for case in cases}
    alerts = alerts_of(render("gpu"))
    assert tested == {(name, firing) for name in alerts for firing in (True, False)}
    manual = (chart.parents[1] / "docs/reference/chart.md").read_text("utf-8")
    assert [name for name in alerts if f"`{name}`" not in manual] == []


def test_alerts_can_be_labelled_and_left_out(render):
    usual, changed = alerts_of(render("gpu")), alerts_of(render("everything"))
    assert usual.keys() - changed.keys() == {"SingableSlow"}
    assert {rule["labels"]["team"] for rule in changed.values()} == {"rights"}


def test_the_autoscalers_follow_what_the_rules_record(render):
    resources = render("gpu")
    records, _ = resources["PrometheusRule", "singable-rules"]["spec"]["groups"]
    followed = [
        metric["pods"]["metric"]["name"]
        for name in ("singable-gateway", "singable-triton")
        for metric in resources["HorizontalPodAutoscaler", name]["spec"]["metrics"]
    ]
    assert followed == [rule["record"] for rule in records["rules"]]


def test_the_panels_tile_the_dashboard(render, dashboard_of):
    panels = dashboard_of(render("gpu")["ConfigMap", "singable-dashboard"])["panels"]
    cells = [
        (place["y"] + down, place["x"] + across)
        for place in (panel["gridPos"] for panel in panels)
        for down in range(place["h"])
        for across in range(place["w"])
    ]
    assert sorted(cells) == [divmod(number, 24) for number in range(len(cells))]
