"""Holds the manual's links, commands and settings to the repository, without running them."""

import importlib.util
import itertools
import re
import subprocess

import pytest
import typer.main

import singable
from singable.cli.app import app
from singable.gateway.settings import GatewaySettings
from singable.settings import Settings
from singable_client.v1 import singable_pb2
from singable_export.cli import app as export_app

PROGRAMS = {
    "singable": typer.main.get_command(app),
    "singable-export": typer.main.get_command(export_app),
}
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)", page.prose, re.M)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def subcommands(command, words=()):
    """Each command that is offered to users, with the words that name it."""
    if not hasattr(command, "commands"):
        yield " ".join(words), command
    for name, subcommand in getattr(command, "commands", {}).items():
        if not subcommand.hidden:
            yield from subcommands(subcommand, (*words, name))


def options_of(command):
    shown = [one for one in command.params if not getattr(one, "hidden", False)]
    return {
        name for one in shown for name in one.opts + one.secondary_opts if name.startswith("--")
    }


def variables_read():
    settings = {*Settings.model_fields, *GatewaySettings.model_fields}
    parameters = [one for _, command in subcommands(PROGRAMS["singable"]) for one in command.params]
    options = {one.envvar for one in parameters if one.envvar}
    return {f"SINGABLE_{name.upper()}" for name in settings} | options | {"SINGABLE_SERVER"}


@pytest.fixture(scope="module")
def reference(pages):
    folders = ("docs/reference/", "docs/research/")
    return "".join(page.text for name, page in pages.items() if name.startswith(folders))


def test_every_link_and_anchor_resolves(page, pages):
    by_path = {one.path: one for one in pages.values()}
    for link, anchor in LINK.findall(page.prose):
        target = (page.path.parent / link).resolve() if link else page.path
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(by_path[target]), f"{link}#{anchor}"


def test_the_readme_links_to_every_page(pages):
    linked = {link for link, _ in LINK.findall(pages["README.md"].prose)}
    assert pages.keys() - linked == {"README.md"}


def test_every_command_shown_exists_and_takes_its_options(page):
    for program, *words in page.commands:
        if program == "python":
            assert importlib.util.find_spec(words[1]), words
        elif command := PROGRAMS.get(program):
            while hasattr(command, "commands") and words and words[0][0].islower():
                command = command.commands[words.pop(0)]
            given = {word.split("=")[0] for word in words if word.startswith("--")}
            assert given <= options_of(command) | {"--help"}, words


def test_every_variable_shown_is_read(page):
    only_for_building_and_testing = {
        "SINGABLE_DATA",
        "SINGABLE_REQUIRE_KERNEL",
        "SINGABLE_REQUIRE_SERVERS",
    }
    shown = set(re.findall(r"SINGABLE_[A-Z_]*[A-Z]", page.text))
    assert shown - variables_read() - only_for_building_and_testing == set()


def test_the_helm_commands_of_the_guide_render(pages, root, need):
    helm, chart = need("helm"), root / "helm" / "singable"
    commands = [words for words in pages["docs/guides/deploy.md"].commands if words[0] == "helm"]
    values = [
        f"--set={value}".replace("$REGISTRY", "registry.example.com")
        for words in commands
        for flag, value in itertools.pairwise(words)
        if flag == "--set"
    ]
    rendered = subprocess.run([helm, "template", chart, *values], capture_output=True, text=True)
    assert "kind: RayJob" in rendered.stdout, rendered.stderr


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_command_and_option_is_in_the_reference(program, reference):
    for name, command in subcommands(PROGRAMS[program]):
        assert re.search(rf"(`|{program} ){name}\b", reference), name
        named = set(re.findall(r"--[a-z-]+", reference))
        assert options_of(command) - named == set(), name


def test_every_setting_is_in_the_reference(pages):
    named = set(re.findall(r"`(SINGABLE_\w+)`", pages["docs/reference/settings.md"].text))
    assert variables_read() - named == set()


def test_every_public_name_and_method_is_in_the_reference(pages):
    python, grpc = (pages[f"docs/reference/{name}.md"].text for name in ("python", "grpc-api"))
    methods = singable_pb2.DESCRIPTOR.services_by_name["SingableService"].methods_by_name
    assert [name for name in singable.__all__ if not re.search(rf"`{name}\b", python)] == []
    assert [name for name in methods if f"`{name}`" not in grpc] == []
