"""The manual's examples, taken from its pages and run. docs/testing.md says how they are marked."""

import json
import os
import re
import socket
import tomllib
from collections import defaultdict

import pytest
from gql import Client, GraphQLRequest
from gql.transport.websockets import WebsocketsTransport
from graphql import DocumentNode, parse

from harness import BIN, ROOT, Stack, free_port, run, wait_until
from harness.certificates import self_signed
from harness.graphql import GraphqlService
from harness.manual import BLOCKS, PAGES, code_spans, example, prose
from harness.terminal import Terminal

EXEMPTIONS = {
    "root": "installs packages or controls the machine's services",
    "docker": "needs a Docker engine",
    "device": "needs a gateway, a CAN interface or a vendor's SDK",
    "network": "reaches another host, or listens for one",
    "developer": "starts a development server or other tests, or needs a fuzzer's finding",
}
RUNNABLE = ["sh", "sql", "graphql"]


def blocks_of(page):
    return [block for block in BLOCKS if block.page == page]


def is_run(block):
    return block.language in RUNNABLE and not block.mark


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_a_block_is_run_or_says_why_not(block):
    page = blocks_of(block.page)
    before, after = page[: page.index(block)], page[page.index(block) + 1 :]
    match block.mark:
        case "":
            assert block.language in RUNNABLE
            hosts = set(re.findall(r"(?:://|--listen |--public-host )([^\s:/]+)", block.text))
            assert hosts <= {"127.0.0.1"} and not re.search(r"\b(sudo|docker)\b", block.text)
        case "output":
            assert is_run(before[-1]) and before[-1].language == "sh"
        case "file":
            assert any(is_run(later) and block.value in later.text for later in after)
        case "in":
            assert block.value in CHECKS
        case "name":
            tests = "".join(file.read_text() for file in ROOT.glob("tests/integration/*.py"))
            assert f'example("{block.value}")' in tests
        case "needs":
            assert block.value in EXEMPTIONS
        case mark:
            assert (block.language, mark) == ("text", "diagram")


def test_no_fence_is_overlooked():
    assert not [page for page in PAGES if "```" in prose(page)]


# Commands and queries.


PORTS = defaultdict(free_port)


def localised(text):
    """Each port of the manual stands for a free one."""
    return re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(PORTS[port[0]]), text)


def lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def enter(terminal, script, shown):
    """Rows follow their receipt, so the last command is repeated until it prints `shown`."""
    *first, last = script.replace("\\\n", "").splitlines()
    terminal.run("\n".join(first))

    def prints_what_is_shown():
        printed = terminal.run(last)
        assert not shown or lines(printed) == lines(shown.text), printed
        return True

    wait_until(prints_what_is_shown, f"the output at {shown}")


def follow(page, terminal):
    blocks = blocks_of(page)
    for block, after in zip(blocks, [*blocks[1:], None], strict=True):
        if block.mark == "file":
            with (terminal.folder / block.value).open("a") as file:
                file.write(localised(block.text))
        elif is_run(block) and block.language == "sh":
            shown = after if after and after.mark == "output" else None
            enter(terminal, localised(block.text), shown)


@pytest.fixture(scope="module")
def readme(tmp_path_factory):
    """The terminal of one who has followed the README in a clone. Its programs are running."""
    clone = tmp_path_factory.mktemp("manual")
    for name in ["edge", "shared"]:
        (clone / name).symlink_to(ROOT / name)
    (clone / "build").symlink_to(BIN.parent)
    (clone / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        # Should a source or curl be given another host after all, it gets no further than this.
        proxy = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        env = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}
        env |= {"PATH": os.environ["PATH"], "HOME": str(clone), "PGTZ": "UTC"}
        with Terminal(clone, env) as terminal:
            terminal.run('make() { [ "$*" = build ]; }')  # It has been built.
            follow("README.md", terminal)
            yield terminal
    Stack(clone / "fleet").discard()


@pytest.fixture
def fleet(readme):
    """The README's stack."""
    stack = Stack(readme.folder / "fleet")
    stack.read_settings()
    yield stack
    stack.stop()


@pytest.mark.parametrize(
    "page", sorted({b.page for b in BLOCKS if is_run(b) and b.language == "sh"} - {"README.md"})
)
def test_a_pages_commands_work_and_print_what_it_shows(readme, page):
    with Terminal(readme.folder, readme.environment()) as terminal:
        follow(page, terminal)


def test_the_sql_runs(fleet):
    spans = [span for page in PAGES for span in code_spans(prose(page))]
    inline = [span for span in spans if span.startswith("SELECT ")]
    for sql in inline + [b.text for b in BLOCKS if is_run(b) and b.language == "sql"]:
        fleet.sql(f"BEGIN; {sql}; ROLLBACK")


def test_each_graphql_operation_is_answered(fleet, tmp_path):
    documents = [parse(b.text) for b in BLOCKS if is_run(b) and b.language == "graphql"]
    with GraphqlService(fleet.config, fleet.token, tmp_path / "graphql.log") as service:
        for operation in (operation for each in documents for operation in each.definitions):
            transport = WebsocketsTransport(
                service.websocket_url,
                init_payload={"Authorization": f"Bearer {fleet.token}"},
                connect_args={"proxy": None},
                connect_timeout=60,
                ack_timeout=60,
            )
            request = GraphQLRequest(DocumentNode(definitions=(operation,)))
            answers = Client(transport=transport).subscribe(request)
            [answer] = next(answers).values()
            answers.close()
            assert "nodes" in answer


# Settings. No check connects to anything.


def stand_ins(toml, folder):
    """Makes the files of secrets and keys that settings name, and returns their variables."""
    certificate, key = self_signed(folder)
    for setting, name in re.findall(
        r'^"?[\w.]*?(certificate|key|_file)"? = "([^/"].*?)"', toml, re.M
    ):
        made = {"certificate": certificate, "key": key}.get(setting)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(made.read_text() if made else f"the-secret-in-{name}")
    return dict.fromkeys(re.findall(r'_env = "(\w+)"', toml), "a-secret-of-some-length")


def check_edge(toml, folder):
    enrolled = 'gateway = "van"\nbroker.url = "mqtts://127.0.0.1:8883"\n'
    (folder / "edge.toml").write_text(enrolled + toml)
    run("waybill-edge", "check", "--config", folder / "edge.toml", env=stand_ins(toml, folder))


def check_cloud(toml, folder):
    """`waybill run` reads all of its settings before it looks for the stage."""
    servers = 'postgres.url = "postgresql://127.0.0.1/waybill"\nkafka.brokers = "127.0.0.1:9092"\n'
    config = folder / "waybill.toml"
    config.write_text(toml if "postgres" in tomllib.loads(toml) else servers + toml)
    env = stand_ins(toml, folder)
    done = run("waybill", "run", "nothing", "--config", config, env=env, status=2)
    assert 'unknown stage "nothing"' in done.stderr


def check_prometheus(yaml, folder):
    (folder / "prometheus.yml").write_text(yaml)
    run("promtool", "check", "config", "--syntax-only", folder / "prometheus.yml")


CHECKS = {"edge.toml": check_edge, "waybill.toml": check_cloud, "prometheus.yml": check_prometheus}


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.mark == "in"], ids=str)
def test_settings_pass_the_programs_check(block, tmp_path):
    for other in blocks_of(block.page):
        if other.mark == "file" and other.value in block.text:
            (tmp_path / other.value).write_text(other.text)
    CHECKS[block.value](block.text, tmp_path)


@pytest.mark.parametrize("file", sorted(ROOT.glob("edge/examples/*")), ids=lambda file: file.name)
def test_the_shipped_sources_pass_the_agents_check(file, tmp_path):
    check_edge(file.read_text(), tmp_path)


def test_the_containers_settings_pass_the_check(tmp_path):
    settings = (ROOT / "docker" / "waybill.toml").read_text()
    check_cloud(settings.replace("/var/lib/waybill/", ""), tmp_path)


def test_a_mistake_in_settings_fails_their_check(tmp_path):
    for check in [check_edge, check_cloud]:
        with pytest.raises(AssertionError, match="unknown key"):
            check("[metrics]\nlisen = 9100", tmp_path)


# Examples that need more than their page gives.

BUS = """
BO_ 1 ABS: 1 ECU
 SG_ Speed : 0|8@1+ (1,0) [0|0] "km/h" GW
BO_ 2 DASH: 1 ECU
 SG_ Speed : 0|8@1+ (1,0) [0|0] "km/h" GW
BO_ 3 STATUS: 1 ECU
 SG_ FixType : 0|8@1+ (1,0) [0|0] "" GW
BO_ 4 POS: 3 ECU
 SG_ Lat : 0|8@1+ (1,0) [0|0] "deg" GW
 SG_ Lon : 8|8@1+ (1,0) [0|0] "deg" GW
 SG_ FixOk : 16|8@1+ (1,0) [0|0] "" GW
BO_ 5 BODY: 1 ECU
 SG_ Key : 0|8@1+ (1,0) [0|0] "" GW
BO_ 6 GEARBOX: 1 ECU
 SG_ Gear : 0|8@1+ (1,0) [0|0] "" GW
VAL_ 5 Key 0 "Off" 1 "Accessory" 2 "Run" ;
VAL_ 6 Gear 0 "Park" 1 "Drive" ;
"""


def test_the_can_mapping_reads_the_bus_that_it_describes(tmp_path):
    (tmp_path / "bus.dbc").write_text(BUS)
    (tmp_path / "bus.toml").write_text(example("can-mapping"))
    frames = ["002#32", "003#03", "004#340501", "005#02", "006#01"]
    log = "".join(f"(1780000000.000000) can0 {frame}\n" for frame in frames)
    options = "--format candump --vehicle van --dbc bus.dbc --mapping bus.toml -"
    printed = run("waybill-edge", "normalize", *options.split(), input=log, cwd=tmp_path).stdout
    values = dict(item for line in printed.splitlines() for item in json.loads(line).items())
    wanted = {"speed_kph": 50, "latitude": 52, "longitude": 5, "ignition": True}
    assert {name: values[name] for name in wanted} == wanted
    assert values["extra"] == {"gear": "Drive"}


def test_the_example_of_a_test_passes(stack, gateway):
    names = {}
    exec(example("integration-test"), names)
    [test] = [value for name, value in names.items() if name.startswith("test_")]
    test(stack, gateway)
