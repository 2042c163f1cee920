"""Runs the manual's commands as they are written, against a real broker.

    MAITRED_TEST_BROKERS=HOST:PORT tests/python tests/manual.py target/debug/maitred

Every `sh` block of the README, the tutorial and the page on connecting a chain is run. On the other pages, an
`sh` block is run if an `output` block follows it, or if it is a sale that goes on from the README. An `output` block is
what the commands must print. Only the lines in SUBSTITUTES are not run as written.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 90

# The binary under test is already built and on the PATH as `maitred`. CI runs `tests/install` and `tests/run` itself.
SUBSTITUTES = {
    "cargo run --release --": "maitred",
    "cargo install --locked --path .": "true",
    "tests/run": "true",
}

# What depends on the wall clock. It is masked only in what running services print, so `replay` must match exactly.
CLOCK_VALUES = [
    r'(?<=at":")\d{4}-\d\d-\d\dT[\d:.]+Z',
    r'(?<=wait_seconds":)\d+',
    r'(?<="link_stamp":)\d+',
    r"(?<=hold it until )\d\d:\d\d",
    r"\d{4}-\d\d-\d\d(?= )",
    r"(?<=Ref )[0-9A-F]{6}",
]


class Failure(Exception):
    """The manual and the product disagree."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.05)


@dataclass
class Example:
    """An `sh` block, with the lines of the `output` block that follows it."""

    place: str
    commands: str
    output: list[str] | None = None

    def stops_services(self) -> bool:
        return self.commands.startswith("kill ")


def examples_of(page: Path) -> list[Example]:
    markdown = page.read_text()
    examples: list[Example] = []
    previous = None
    for block in re.finditer(r"^( *)```(\w*)\n(.*?)^\1```$", markdown, re.MULTILINE | re.DOTALL):
        indent, language, body = block.groups()
        body = re.sub(f"(?m)^{indent}", "", body)
        line = markdown.count("\n", 0, block.start()) + 1
        place = f"{page.relative_to(ROOT)}:{line}"
        if language == "sh":
            examples.append(Example(place, body))
        elif language == "output":
            require(previous == "sh", f"{place}: this output follows no commands")
            examples[-1].output = body.splitlines()
        previous = language
    return examples


def substitute(commands: str) -> str:
    for written, replacement in SUBSTITUTES.items():
        commands = re.sub(rf"(?m)^{re.escape(written)}(?=\s)", replacement, commands)
    require(not re.search(r"(?m)^(cargo|tests/)", commands), f"SUBSTITUTES has no rule for:\n{commands}")
    return commands


class Terminal:
    """One bash session that keeps its variables and background jobs between examples, and exits if a command fails."""

    def __init__(self, directory: Path, environment: dict[str, str]) -> None:
        self.files = Path(tempfile.mkdtemp(dir=directory))
        self.services = 0
        with open(self.files / "stdout", "a") as stdout, open(self.files / "stderr", "a") as stderr:
            self.bash = subprocess.Popen(
                ["bash", "-euo", "pipefail"],
                cwd=directory,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                text=True,
                start_new_session=True,
            )

    def run(self, example: Example) -> None:
        """Returns when the commands have ended, and requires that every service started so far is still running."""
        script, jobs, done = (self.files / name for name in ["script", "jobs", "done"])
        script.write_text(substitute(example.commands))
        done.unlink(missing_ok=True)
        assert self.bash.stdin
        print(f"source '{script}' </dev/null; jobs -rp >'{jobs}'; touch '{done}'", file=self.bash.stdin, flush=True)
        wait_until(example.place, lambda: done.exists() or self.bash.poll() is not None)
        require(done.exists(), f"{example.place}: a command failed with status {self.bash.returncode}")

        started = len(re.findall(r"(?m) &\s*(?:#.*)?$", example.commands))
        self.services = 0 if example.stops_services() else self.services + started
        running = len(jobs.read_text().split())
        require(running == self.services, f"{example.place}: {running} services are running, not {self.services}")

    def printed(self) -> list[str]:
        """The complete lines on stdout so far."""
        return (self.files / "stdout").read_text(errors="replace").split("\n")[:-1]

    def logged(self) -> str:
        return (self.files / "stderr").read_text(errors="replace")

    def wait_for(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            return re.search(pattern, "\n".join(self.printed()))

        wait_until(f"a line that matches {pattern}", search)
        found = search()
        assert found
        return found

    def close(self) -> None:
        # bash leads a process group of its own, which holds only what it started.
        with suppress(ProcessLookupError):
            os.killpg(self.bash.pid, signal.SIGKILL)
        self.bash.wait()


class Sandbox:
    """A stand-in for the checkout, with a topic prefix and a port of its own."""

    def __init__(self, directory: Path, binary: Path, brokers: str) -> None:
        self.directory = directory
        (directory / "examples").symlink_to(ROOT / "examples")
        (directory / "bin").mkdir()
        (directory / "bin/maitred").symlink_to(binary)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("MAITRED_")} | {
            # The second entry makes `python3` the interpreter that has the Kafka client.
            "PATH": f"{directory / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "TMPDIR": str(directory),
            "MAITRED_BROKERS": brokers,
            "MAITRED_TOPIC_PREFIX": f"manual-{uuid.uuid4().hex[:8]}.",
            "MAITRED_LISTEN": self.address,
            # This ends the demo, in place of Ctrl-C.
            "MAITRED_SECONDS": "3",
        }

    @contextmanager
    def terminal(self) -> Iterator[Terminal]:
        terminal = Terminal(self.directory, self.environment)
        try:
            yield terminal
        except Failure as failure:
            logs = "".join(log.read_text() for log in self.directory.glob("*/*.log"))
            printed = "\n".join(terminal.printed()[-30:])
            raise Failure(f"{failure}\n\nstdout:\n{printed}\n\nstderr:\n{terminal.logged()[-4000:]}{logs}") from None
        finally:
            terminal.close()

    def answers(self, path: str, key: str = "") -> bool:
        """Whether the gateway answers a GET with a success."""
        request = urllib.request.Request(f"http://{self.address}{path}")
        if key:
            request.add_header("Authorization", f"Bearer {key}")
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=5):
                return True
        except OSError:
            return False


def comparable(lines: list[str], has_services: bool) -> list[str]:
    """Drops the receipts of `maitred send`. Texts and outcomes come from two processes, so texts are put last."""
    lines = [line for line in lines if not re.fullmatch(r"sent \d+ events? to \S+|(\d+ [a-z_ ]+, )*\d+ refused", line)]
    if not has_services:
        return lines
    masked = [re.sub("|".join(CLOCK_VALUES), "…", line) for line in lines]
    return sorted(masked, key=lambda line: line.startswith("text to "))


def follow(terminal: Terminal, examples: list[Example]) -> None:
    """Runs the examples in order. Each must print its output and nothing else."""
    checked = 0
    for example in examples:
        terminal.run(example)
        checked += check_output(terminal, example, skip=checked)


def check_output(terminal: Terminal, example: Example, skip: int) -> int:
    """Compares what was printed after the first `skip` lines, and returns how many lines that was."""
    has_services = terminal.services > 0
    expected = comparable(example.output or [], has_services)
    if has_services:
        wait_until(
            f"the output of {example.place}",
            lambda: len(comparable(terminal.printed()[skip:], has_services)) >= len(expected),
        )
    lines = terminal.printed()[skip:]
    actual = comparable(lines, has_services)
    require(actual == expected, "\n".join([f"{example.place}: the manual shows", *expected, "but it prints", *actual]))
    return len(lines)


def sell_a_stay_and_a_trip(terminal: Terminal, origin: str) -> None:
    """Runs the sales that the pages on hotels and flights make with the README's services."""
    for page, heading, link in [("hotels", "The Cove", "s"), ("flights", "SFO-DEN-BOS", "f")]:
        [sale] = [it for it in examples_of(ROOT / f"docs/{page}.md") if "MAITRED_PUBLIC_URL" in it.commands]
        terminal.run(sale)
        terminal.wait_for(f"text to .*{heading}, .*Booked.*{origin}/{link}/")


def the_readme_runs(sandbox: Sandbox) -> None:
    first_run, set_up, start, send, stop = examples_of(ROOT / "README.md")
    with sandbox.terminal() as terminal:
        terminal.run(first_run)
        terminal.wait_for(r"Host stand +http://")
        terminal.wait_for(r'"type":"offered","restaurant_id":"bistro/soho"')

    with sandbox.terminal() as terminal:
        for example in [set_up, start, send]:
            terminal.run(example)
        terminal.wait_for(r'"type":"seated","restaurant_id":"bistro/soho".*"party_id":"p4"')
        terminal.wait_for(r'"type":"confirmed","cinema_id":"lumen/quay"')
        origin = re.escape(f"http://{sandbox.address}")
        visit = terminal.wait_for(rf"text to .*\(T2\).*{origin}/v/([\w-]+)")[1]
        booking = terminal.wait_for(rf"text to .*{origin}/b/([\w-]+)")[1]
        keys = re.findall(r"mk_[\w-]+", terminal.logged())
        require(keys, "no API key was shown")

        def everything_opens() -> bool:
            public = ["/", "/host", f"/v1/visits/{visit}", f"/v1/bookings/{booking}"]
            return all(map(sandbox.answers, public)) and sandbox.answers("/v1/restaurants/bistro%2Fsoho", keys[0])

        wait_until("the gateway to accept the texted links and the key", everything_opens)
        sell_a_stay_and_a_trip(terminal, origin)
        require(not any('"type":"rejected"' in line for line in terminal.printed()), "an event was refused")
        terminal.run(Example("the services", "true"))
        terminal.run(stop)

    mode = (sandbox.directory / "link-secret").stat().st_mode & 0o777
    require(mode == 0o600, f"the link secret has the permissions {mode:o}")
    with sandbox.terminal() as terminal:
        terminal.run(start)
        wait_until("the same links and key to work after a restart", everything_opens)
        terminal.run(stop)


def the_tutorial_prints_what_it_shows(sandbox: Sandbox) -> None:
    examples = examples_of(ROOT / "docs/tutorial.md")
    require(any(example.output for example in examples), "the tutorial shows no output")
    with sandbox.terminal() as terminal:
        follow(terminal, examples)


def a_chain_is_connected_as_the_page_shows(sandbox: Sandbox) -> None:
    with sandbox.terminal() as terminal:
        for example in examples_of(ROOT / "docs/connecting.md"):
            before = len(terminal.printed())
            terminal.run(example)
            printed = terminal.printed()[before:]
            require(printed == (example.output or []), "\n".join([f"{example.place} prints", *printed]))


def the_other_pages_print_what_they_show(sandbox: Sandbox) -> None:
    pages = [page for page in sorted(ROOT.glob("docs/*.md")) if page.name not in {"tutorial.md", "connecting.md"}]
    examples = [example for page in pages for example in examples_of(page) if example.output]
    require(examples, "no page shows any output")
    with sandbox.terminal() as terminal:
        follow(terminal, examples)


def the_example_producer_needs_no_registry(sandbox: Sandbox) -> None:
    # With seven partitions, a producer that used the wrong partitioner would miss this restaurant's partition.
    commands = """
        maitred setup --partitions 7
        maitred process restaurants &
        maitred tail restaurant-outcomes --follow &
        maitred sms &
        python3 -B examples/producer.py
    """
    with sandbox.terminal() as terminal:
        terminal.run(Example("examples/producer.py", commands))
        terminal.wait_for(r'"type":"offered".*"party_id":"p1","table_id":"T1"')
        terminal.wait_for(r"text to .*Bistro Soho")
        kinds = [json.loads(line)["type"] for line in terminal.printed() if line.startswith("{")]
        require(kinds == ["configured", "queued", "offered"], f"the outcomes are {kinds}")


def field_names(schema: object) -> Iterator[str]:
    """The names of an Avro schema's fields, at every depth."""
    if isinstance(schema, list):
        for branch in schema:
            yield from field_names(branch)
    elif isinstance(schema, dict):
        yield from field_names(schema.get("items"))
        for field in schema.get("fields", []):
            yield field["name"]
            yield from field_names(field["type"])


def type_names(schema: dict[str, Any]) -> list[str]:
    """The kinds of event or outcome, which the `type` field lists in its first sentence, or in one for each venue."""
    listing = next(field["doc"] for field in schema["fields"] if field["name"] == "type")
    lists = re.findall(r"Of [a-z ]+: ([^.]+)", listing) or [listing.split(".")[0]]
    return re.split(", | or ", ", ".join(lists))


def the_reference_names_every_field(_: Sandbox) -> None:
    sections = re.split(r"(?m)^## ", (ROOT / "docs/events.md").read_text())
    for venue in ["restaurant", "cinema"]:
        for record in ["event", "outcome"]:
            headings = (f"Fields of every {record}\n", f"{venue.title()} {record}s\n")
            text = "".join(section for section in sections if section.startswith(headings))
            # A nested field is written with its path, such as `tables[].id`.
            named = set(re.findall(r"[`.](\w+)`", text))
            schema = json.loads((ROOT / f"schemas/{venue}-{record}.avsc").read_text())
            missing = {*field_names(schema), *type_names(schema)} - named
            require(not missing, f"docs/events.md lacks these of {venue}-{record}.avsc: {sorted(missing)}")


def hotels_and_flights_name_every_field(_: Sandbox) -> None:
    common = {"event_id", "type", "at", "key_name", "unknown_fields"}
    for venue in ["hotel", "flight"]:
        named = set(re.findall(r"`(\w+)`", (ROOT / f"docs/{venue}s.md").read_text()))
        for record in ["event", "outcome"]:
            schema = json.loads((ROOT / f"schemas/{venue}-{record}.avsc").read_text())
            # Only the processor writes a message, so the manual leaves out what is in one.
            schema["fields"] = [field for field in schema["fields"] if field["name"] != "message"]
            missing = {*field_names(schema), *type_names(schema)} - named - common
            require(not missing, f"docs/{venue}s.md lacks these of {venue}-{record}.avsc: {sorted(missing)}")


def every_link_leads_somewhere(_: Sandbox) -> None:
    def prose(page: Path) -> str:
        return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())

    def anchors(page: Path) -> set[str]:
        headings = re.findall(r"(?m)^#+ (.*)", prose(page))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    require(not broken, f"these links are broken: {broken}")


def main() -> int:
    brokers = os.environ.get("MAITRED_TEST_BROKERS")
    if len(sys.argv) != 2 or not brokers:
        print(__doc__, file=sys.stderr)
        return 2
    binary = Path(sys.argv[1]).resolve(strict=True)
    # The terminals are outside this process group, so a signal must unwind the stack to close them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    status = 0
    for test in [
        the_reference_names_every_field,
        hotels_and_flights_name_every_field,
        every_link_leads_somewhere,
        the_readme_runs,
        the_tutorial_prints_what_it_shows,
        a_chain_is_connected_as_the_page_shows,
        the_other_pages_print_what_they_show,
        the_example_producer_needs_no_registry,
    ]:
        with tempfile.TemporaryDirectory(prefix="manual-") as directory:
            try:
                test(Sandbox(Path(directory), binary, brokers))
                print(f"manual: {test.__name__} ... ok", flush=True)
            except Failure as failure:
                print(f"manual: {test.__name__} ... FAILED\n{failure}\n", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
