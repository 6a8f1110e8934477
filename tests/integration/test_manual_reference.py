"""The manual against the programs and their source: it names all that there is, and no more."""

import posixpath
import re
from collections import defaultdict

import pytest

from harness import ROOT, run
from harness.manual import BLOCKS, PAGES, code_spans, documented_metrics, first_column, prose

# The changelog speaks of what is gone.
MANUAL = [page for page in PAGES if page != "CHANGELOG.md"]
SOURCES = {
    str(file.relative_to(ROOT)): file.read_text()
    for folder in ["shared", "edge", "cloud"]
    for file in sorted(ROOT.glob(f"{folder}/**/*.cpp"))
    if "node_modules" not in file.parts
}


def code_of(page):
    """A page's code spans, and the commands of its shell blocks."""
    scripts = [block.text for block in BLOCKS if block.page == page and block.language == "sh"]
    return code_spans(prose(page)) + "".join(scripts).replace("\\\n", "").splitlines()


def words_of(page):
    return set(re.findall(r"\w+", " ".join(code_spans(prose(page)))))


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


# Commands.


@pytest.fixture(scope="module")
def commands():
    """The options of each program and each of its commands, from `--help`, less their aliases."""
    found, waiting = {}, ["waybill", "waybill-edge", "waybill-sim"]
    for command in waiting:
        own, _, below = run(*command.split(), "--help").stdout.partition("\nSubcommands:")
        found[command] = options_in(
            " ".join(re.findall(r"^  (?:-h,)?(--[\w-]+)", own, re.MULTILINE))
        )
        waiting += [f"{command} {name}" for name in re.findall(r"^  (\S+)", below, re.MULTILINE)]
    return found


def is_a_group(command, commands):
    return any(other.startswith(f"{command} ") for other in commands)


def test_each_command_has_a_page_that_gives_all_of_its_options(commands):
    texts = ["\n".join(code_of(page)) + "\n" for page in MANUAL]
    lacking = {}
    for command, options in commands.items():
        pages = [text for text in texts if re.search(rf"{command}\s", text)]
        assert pages, f"no page names `{command}`"
        own = options - {"--help", "--version", "--config"}
        if left_out := min((own - options_in(text) for text in pages), key=len):
            lacking[command] = left_out
    assert not lacking


@pytest.mark.parametrize("page", MANUAL)
def test_the_commands_and_options_that_a_page_names_exist(commands, page):
    every_option = set().union(*commands.values())
    # Those of Docker and CMake are not ours.
    theirs = {"--profile", "--target", "--build-arg", "--network", "--device", "--group-add"}
    for code in code_of(page):
        if code.startswith(("--", "... ")):
            assert options_in(code) <= every_option | theirs, code
        code = re.sub(r"^sudo( -u \S+)? ", "", code)
        for call in re.findall(r"(?:^|[;&|] )(waybill(?:-edge|-sim)? [^;&|#]*)", code):
            command, *words = call.split()
            while words and is_a_group(command, commands) and words[0][0].isalpha():
                command += f" {words.pop(0)}"
                assert command in commands, code
            assert options_in(call) <= commands[command], code


def test_the_make_targets_are_those_that_the_manual_names():
    makefile = (ROOT / "Makefile").read_text()
    targets = set(re.findall(r"^([a-z][\w%-]*):", makefile, re.MULTILINE))
    code = "\n".join(line for page in MANUAL for line in code_of(page))
    named = re.findall(r"^make ([a-z][\w-]*)", code, re.MULTILINE)
    assert {re.sub(r"-arm(64|hf)$", "-%", name) for name in named} == targets - {"setup-packaging"}


# Settings.

# The page that describes the keys which a source file reads. The first match counts.
HOMES = {
    r"edge/sources/(poll/|signature)": "makers-apis",
    r"edge/sources/(can|serial|gpsd)|edge/sampling/|shared/formats/can/": "in-the-vehicle",
    r"edge/sources/schedule|cloud/windows/": "transit",
    r"edge/": "agent",
    r"shared/formats/": "mappings",
    r"cloud/(api|graphql)/": "api",
    r"cloud/archive/": "archive",
    r"cloud/detect/": "events",
    r"cloud/lake/": "lake",
    r"cloud/notify/": "alerts",
    r"cloud/stack/": None,  # `up` writes layout.toml for itself.
    r"cloud/": "cloud",
}


def keys_read_by(source):
    """A secret is the two keys `NAME_file` and `NAME_env`."""
    tables = {*re.findall(r"\bConfig&? (\w+)", source), "file"}
    if "Config" not in source:
        return set()
    paths = re.findall(rf"\b(?:{'|'.join(tables)})((?:\[\"\w+\"\])+)(?!\.fail|\[\")", source)
    keys = re.findall(r"\w+", " ".join(paths))
    keys += re.findall(r'\{"(\w+)", (?:&Rules::|configure_)', source)
    keys += re.findall(r'\bduration\("(\w+)"', source)
    secrets = re.findall(r'(?:\.secret\(|read_(?:secret|token)\(table, )"(\w+)"', source)
    return {*keys, *(f"{name}_{end}" for name in secrets for end in ["file", "env"])}


def keys_by_page():
    found = defaultdict(set)
    for file, source in SOURCES.items():
        if keys := keys_read_by(source):
            [home, *_] = [page for folders, page in HOMES.items() if re.match(folders, file)]
            found[home] |= keys
    return {f"docs/{page}.md": keys for page, keys in found.items() if page}


KEYS = keys_by_page()
# Keys that a page lists beside its own, for the reader's sake.
REPEATED = {
    "docs/agent.md": {"gtfs"},
    "docs/transit.md": {"entity_pattern"},
    "docs/in-the-vehicle.md": {"vehicle", "dbc", "mapping", "raw"},
}


@pytest.mark.parametrize("page", KEYS)
def test_each_key_is_on_its_page(page):
    lacking = KEYS[page] - words_of(page)
    assert not lacking


@pytest.mark.parametrize("page", KEYS)
def test_each_key_in_a_pages_tables_is_read(page):
    listed = first_column(prose(page), r"Key\b[^|]*")
    assert listed, "no table has the heading Key"
    # A row may name its table too, and a polled source's secrets have names of the user's.
    own = {re.sub(r"^\[\w+\] |\.(<.*>|\*)$", "", key).split(".")[-1] for key in listed}
    elsewhere = REPEATED.get(page, set()) & set().union(*KEYS.values())
    assert not {key for key in own - KEYS[page] - elsewhere if not key.startswith("name_")}


# Metrics, formats and views.


def test_each_metric_in_the_source_is_in_the_manual():
    """test_monitoring.py compares both ways, but sees only those that its stack comes to make."""
    sources = "".join(source for source in SOURCES.values() if "metrics::" in source)
    named = set(re.findall(r'"(waybill_\w*[a-z])"', sources))
    lacking = named - documented_metrics()
    assert named and not lacking


def test_each_format_is_in_the_manual():
    refusal = run("waybill-edge", "normalize", "--format", "?", "-", status=2, input="").stderr
    formats = refusal.strip().partition("the formats are ")[2].split(", ")
    assert not set(formats) - {code for page in MANUAL for code in code_of(page)}


def test_the_views_are_those_that_the_manual_lists(stack):
    rows = stack.sql("SELECT viewname FROM pg_views WHERE schemaname = 'api'")
    views = {row["viewname"] for row in rows}
    assert not views - words_of("docs/cloud.md")
    served = stack.http("GET", "/api/v1/openapi.json").json()["components"]["schemas"]
    assert set(first_column(prose("docs/api.md"), "View")) == set(served)
    code = " ".join(line for page in MANUAL for line in code_of(page))
    assert not set(re.findall(r"(?<![\w/])api\.(\w+)", code)) - views


# Links.


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    """Each as a path from the root, and an anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = posixpath.join(posixpath.dirname(page), path) if path else page
        yield posixpath.normpath(target), anchor


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in links_of(page):
        assert (ROOT / path).exists()
        assert not anchor or anchor in anchors_of(path), f"{path}#{anchor}"


@pytest.mark.parametrize("page", MANUAL)
def test_the_source_files_that_a_page_names_exist(page):
    folders = "shared|edge|cloud|sim|tests|toolchains|docker"
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w./*-]*", " ".join(code_of(page)))
    assert not [path for path in paths if not any(ROOT.glob(path.rstrip("/")))]


def test_the_readme_leads_to_every_page():
    assert not set(PAGES) - {path for path, _ in links_of("README.md")} - {"README.md"}
