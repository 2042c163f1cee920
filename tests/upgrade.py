"""All that a release stored opens in this binary, which carries on as the release did in a run that never stopped.

    MAITRED_TEST_BROKERS=ADDRESS tests/python tests/upgrade.py BINARY [FIXTURE...]

The fixtures are tests/released/*-whole, which capture_release.py makes and describes. Each is planted under a new
prefix, and is opened both from its state directories and from its changelogs alone.
"""

import json
import math
import sys
import tarfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import product, zip_longest
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ResourceType,
)
from release_fixture import (
    ANSWERS,
    CHANGELOGS,
    INPUTS,
    PATIENCE_SECONDS,
    RULE_SETS,
    TOPICS,
    Deployment,
    Failure,
    Json,
    Service,
    from_base64,
    new_deployment,
    read_lines,
    require,
    to_base64,
    wait_until,
)
from release_story import QUAY, SOHO

# These are the only fields in which an answer or a link's page may differ from the release's.
#
# A hold, a payment and a text start from the wall clock. So these times may be later by as much as the fixture has
# aged, unless the first half had already stored the time.
WALL_CLOCK_TIMES = {"expires_at", "created_at", "requested_at", "asked_at", "charge_until"}
# This is a hash of `requested_at`, so it may differ only where that does. An open payment keeps its id.
PAYMENT_ID = "payment_id"
# Its third part is the stamp of the guest's link, and only that part may differ. A new booking's stamp is the end of
# its hold, by the wall clock. A reservation that is made or moved has a stamp of its own since CHANGELOG.md's "A
# reservation's link belongs to that booking alone". So has every visit, whose stamp in 7a76a81 was the time at which it
# joined. Texts about a table therefore have a new link, even for a party that was already in line.
NOTIFICATION_ID = "notification_id"
# Quotes are estimates from drawn meal lengths, and a release may improve them. Each must still be there.
QUOTES = {"wait_seconds", "min_wait_seconds", "max_wait_seconds"}
# CHANGELOG.md announces these, for a reservation's outcomes, a door, a payment order, `configured` and corrections.
# They may appear where the release had none.
ADDITIONS = {"link_stamp", "consent", "venue_kind", "version", "undoes", "counted_size"}

# A refusal's message is for people. These now also cover blocked seats, and events other than `cancel`.
REWORDED = {
    "some of these seats are held or booked": "some of these seats are held, booked or off sale",
    "this booking is cancelled already": "this booking is cancelled",
}

# CHANGELOG.md announces these texts, which the release did not send.
NEW_TEXTS = {"hold_lapsed", "hold_lapsed_in_line"}

# No reminder is sent while it is night by the wall clock, so the quay moves to where it is about noon.
ZONE_AT_NOON = f"Etc/GMT{time.gmtime().tm_hour - 12:+}"

# CHANGELOG.md asks for Soho's steps. It takes walk-ins outside its hours for reservations, and books for 2199.
UPGRADE_STEPS: dict[str, list[Json]] = {
    "restaurant-events": [
        {"event_id": "upgrade-1", "restaurant_id": SOHO, "type": "open"},
        {"event_id": "upgrade-2", "restaurant_id": SOHO, "type": "amend", "reservations": {"max_days_ahead": 99_999}},
        {"event_id": "upgrade-3", "restaurant_id": QUAY, "type": "amend", "timezone": ZONE_AT_NOON},
    ],
    "cinema-events": [],
}

CENTURY_MS = str(100 * 365 * 86_400_000)


@dataclass
class Fixture:
    directory: Path

    def first_half(self, topic: str) -> list[Json]:
        return read_lines(self.directory / f"{topic}.jsonl")

    def second_half(self, topic: str) -> list[Json]:
        return read_lines(self.directory / "second-half" / f"{topic}.jsonl")

    def links(self) -> list[Json]:
        return read_lines(self.directory / "links.jsonl")


class Comparison:
    """Compares a record with the release's, allowing for the fields that are listed above."""

    def __init__(self, fixture: Fixture, began_at: float) -> None:
        self.stored = json.dumps([record["reads_as"] for topic in TOPICS for record in fixture.first_half(topic)])
        outcomes = [*fixture.first_half("restaurant-outcomes"), *fixture.second_half("restaurant-outcomes")]
        self.checked_in = {it["reads_as"]["party_id"] for it in outcomes if it["reads_as"]["type"] == "arrived"}
        recorded_at = [record["timestamp"] / 1000 for topic in ANSWERS for record in fixture.second_half(topic)]
        self.least_age = began_at - max(recorded_at)
        self.greatest_age = time.time() - min(recorded_at) + 1

    def require_same(self, what: str, released: list[Json], present: list[Json]) -> None:
        pairs: list[tuple[Json, Json]] = list(zip_longest(released, present, fillvalue={}))
        differing = [(then, now) for then, now in pairs if any(self.differing_fields(then, now))]
        if differing:
            fields = sorted({field for pair in differing for field in self.differing_fields(*pair)})
            then, now = (json.dumps(record, ensure_ascii=False) for record in differing[0])
            raise Failure(
                f"{what}: {len(differing)} of {len(pairs)} records differ, in {', '.join(fields)}. The first is\n"
                f"  from the release: {then}\n  from this binary: {now}"
            )

    def differing_fields(self, then: Json, now: Json) -> Iterator[str]:
        for field in sorted(then.keys() | now.keys()):
            if isinstance(then.get(field), dict) and isinstance(now.get(field), dict):
                yield from self.differing_fields(then[field], now[field])
            elif then.get(field) != now.get(field) and not self.may_differ(field, then, now):
                yield field

    def may_differ(self, field: str, then: Json, now: Json) -> bool:
        if then.get(field) is None or now.get(field) is None:
            return field in ADDITIONS and then.get(field) is None
        if field in WALL_CLOCK_TIMES:
            later_by = (datetime.fromisoformat(now[field]) - datetime.fromisoformat(then[field])).total_seconds()
            # By CHANGELOG.md, a party that has checked in for its reservation now keeps its table for its whole stay.
            most = math.inf if field == "expires_at" and then.get("party_id") in self.checked_in else self.greatest_age
            return then[field] not in self.stored and self.least_age <= later_by <= most
        if field == "message":
            return bool(REWORDED.get(then[field]) == now[field])
        if field == PAYMENT_ID:
            return then[field] not in self.stored and then["requested_at"] != now["requested_at"]
        if field == NOTIFICATION_ID:
            old, new = then[field].split("-"), now[field].split("-")
            is_about_a_visit = "party_id" in then and "starts_at" not in then
            is_about_a_booking = then["kind"] == "reservation_confirmed" or "admission" in then
            is_same_otherwise = old[:2] + old[3:] == new[:2] + new[3:]
            return is_same_otherwise and (is_about_a_visit or is_about_a_booking and f"-{old[2]}-" not in self.stored)
        return field in QUOTES or (field == "timezone" and now[field] == ZONE_AT_NOON)


def configure(deployment: Deployment, settings_by_topic: dict[str, dict[str, str]]) -> None:
    """Changes topics' settings, and waits until the broker shows them."""
    wanted = {}
    for topic, settings in settings_by_topic.items():
        entries = [ConfigEntry(*setting, incremental_operation=AlterConfigOpType.SET) for setting in settings.items()]
        wanted[ConfigResource(ResourceType.TOPIC, deployment.topic(topic), incremental_configs=entries)] = settings
    for change in deployment.admin.incremental_alter_configs(list(wanted)).values():
        change.result()

    def have_spread() -> bool:
        shown = {topic: reply.result() for topic, reply in deployment.admin.describe_configs(list(wanted)).items()}
        return all(shown[topic][name].value == value for topic in wanted for name, value in wanted[topic].items())

    wait_until("the topics' settings to spread", have_spread)


def write(producer: Producer, topic: str, records: list[Json]) -> None:
    errors = []
    for record in records:
        producer.produce(
            topic,
            partition=0,
            key=record["key"],
            value=from_base64(record["value"]),
            headers=record["headers"],
            timestamp=record["timestamp"],
            on_delivery=lambda error, _: errors.append(error),
        )
    require(producer.flush(PATIENCE_SECONDS) == 0 and not any(errors), f"{topic} was not written: {set(errors)}")


def planted_records(fixture: Fixture, topic: str) -> list[Json]:
    """A state directory refers to its changelog's offsets. So there a probe, which means nothing, fills each gap."""
    records = fixture.first_half(topic)
    if topic not in CHANGELOGS:
        return records
    probe = next(record for record in records if record["key"] == "probe")
    by_offset = {record["offset"]: record for record in records}
    return [by_offset.get(offset, probe) for offset in range(max(by_offset) + 1)]


class HeldInput:
    """Events that are in their topic, but in an open transaction. No processor reads them or anything after them.

    This is what lets the fixture age. A processor that finds a deadline overdue appends a tick with today's time, which
    would end every visit and booking. Behind an open transaction, that tick is never read.
    """

    def __init__(self, deployment: Deployment, topic: str, name: str, records: list[Json]) -> None:
        self.count = len(records)
        transactions = {"transactional.id": deployment.topic(f"{topic}-{name}"), "transaction.timeout.ms": 600_000}
        self.producer = Producer({**deployment.client_settings, **transactions, "log_level": 3})
        self.producer.init_transactions(PATIENCE_SECONDS)
        self.producer.begin_transaction()
        write(self.producer, deployment.topic(topic), records)

    def release(self) -> None:
        self.producer.commit_transaction(PATIENCE_SECONDS)


def plant(deployment: Deployment, fixture: Fixture) -> None:
    """Writes the first half. The input topics are left taking each record's own time."""
    # The broker would otherwise delete or compact such old records while they are being read.
    kept = {"retention.ms": "-1"}
    uncompacted = {"min.compaction.lag.ms": CENTURY_MS, "max.compaction.lag.ms": CENTURY_MS}
    settings = {topic: uncompacted if topic in [*CHANGELOGS, "opt-outs"] else kept for topic in TOPICS}
    configure(deployment, settings | {topic: {**kept, "message.timestamp.type": "CreateTime"} for topic in INPUTS})

    producer = Producer({**deployment.client_settings, "enable.idempotence": True, "log_level": 3})
    for topic in TOPICS:
        write(producer, deployment.topic(topic), planted_records(fixture, topic))
    for group in read_lines(fixture.directory / "groups.jsonl"):
        consumer = Consumer({**deployment.client_settings, "group.id": deployment.topic(group["group"])})
        position = TopicPartition(deployment.topic(group["topic"]), 0, group["offset"], group["metadata"])
        consumer.commit(offsets=[position], asynchronous=False)
        consumer.close()


def hold_second_half(deployment: Deployment, fixture: Fixture) -> list[dict[str, HeldInput]]:
    """Writes the second half in two parts, for each rule set, and gives the input topics their usual setting again."""
    parts: list[dict[str, HeldInput]] = [{}, {}]
    for rule_set, topic in zip(RULE_SETS, INPUTS, strict=True):
        events = fixture.second_half(topic)
        steps = [
            {**events[0], "key": it["restaurant_id"], "value": to_base64(json.dumps(it).encode())}
            for it in UPGRADE_STEPS[topic]
        ]
        events = steps + events
        parts[0][rule_set] = HeldInput(deployment, topic, "earlier", events[: len(events) // 2])
        parts[1][rule_set] = HeldInput(deployment, topic, "later", events[len(events) // 2 :])
        # This one is never released, so the clock stays where the second half leaves it.
        last = HeldInput(deployment, topic, "never", events[-1:])
        deployment.clean_up.callback(last.producer.abort_transaction, PATIENCE_SECONDS)
    configure(deployment, {topic: {"message.timestamp.type": "LogAppendTime"} for topic in INPUTS})
    return parts


def is_within(then: object, now: object) -> bool:
    """Says whether all that the release read in a record is still read so. A schema may have gained fields since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(is_within(value, now.get(field)) for field, value in then.items())
    if isinstance(then, list) and isinstance(now, list):
        return len(then) == len(now) and all(map(is_within, then, now))
    return then == now


def check_every_record_reads(deployment: Deployment, fixture: Fixture) -> None:
    for topic in TOPICS:
        planted, read = planted_records(fixture, topic), deployment.tail(topic)
        require(planted, f"the fixture has nothing in {topic}")
        require(len(read) == len(planted), f"{topic} has {len(planted)} records, and `tail` printed {len(read)}")
        for record, now in zip(planted, read, strict=True):
            then = record["reads_as"]
            is_same = "unreadable" not in now and is_within(then, now)
            require(is_same, f"{topic} at {record['offset']} was read as\n  {then}\nand is now read as\n  {now}")


def start_processors(deployment: Deployment, base: str, *flags: str) -> dict[str, Service]:
    """Starts both, and requires that each has restored its partition once, on top of this base."""
    processors = {rule_set: deployment.start_processor(rule_set, *flags) for rule_set in RULE_SETS}
    for processor in processors.values():
        restores = [processor.metric(f"maitred_restores_total{labels}") for labels in ["", f'{{base="{base}"}}']]
        require(restores == [1, 1], f"`{processor.name}` did not restore from {base}:\n{processor.log.read_text()}")
    return processors


def await_input(processor: Service, count: float) -> None:
    what = f"`{processor.name}` to commit {count:.0f} records"
    wait_until(what, lambda: processor.metric("maitred_input_records_total") >= count)


def play(part: dict[str, HeldInput], processors: dict[str, Service]) -> None:
    for rule_set, held in part.items():
        so_far = processors[rule_set].metric("maitred_input_records_total")
        held.release()
        await_input(processors[rule_set], so_far + held.count)


def owner_of(shown: Json) -> str | None:
    """Says whose page this is: a party's, a booking's, or for a door the restaurant's."""
    return shown.get("party", {}).get("party_id") or shown.get("booking", {}).get("booking_id") or shown.get("name")


def only_fields_of(then: Json, now: Json) -> Json:
    """A page may show more than the release's did. What was a party's `quote` is now its `first_quote`."""
    now = now | {"quote": now["first_quote"]} if "first_quote" in now else now

    def shared(old: object, new: object) -> object:
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            return [shared(*pair) for pair in zip(old, new, strict=True)]
        return only_fields_of(old, new) if isinstance(old, dict) and isinstance(new, dict) else new

    return {field: shared(then[field], value) for field, value in now.items() if field in then}


def check_links(deployment: Deployment, fixture: Fixture, comparison: Comparison, when: str) -> None:
    outcomes = [record["reads_as"] for record in fixture.second_half("restaurant-outcomes")]
    moved_or_arrived = {it["party_id"] for it in outcomes if it.get("code") == "changed" or it["type"] == "arrived"}
    # A gateway has caught up once it is ready, so a new one shows all that has been committed.
    gateway = deployment.start_gateway(deployment.run("key", "bistro"))
    for link in fixture.links():
        then, now = link[when], deployment.open_link(link["link"])
        what = f"the link of {link['owner']}, {when.replace('_', ' ')}"
        require(owner_of(now) in [link["owner"], None], f"{what} opens somebody else's page: {now}")
        # 7a76a81 ended a link with its visit, and when its reservation moved or its party sat down. Now the page goes
        # on, or says how the visit has ended.
        if owner_of(then) is None and owner_of(now):
            has_ended = "left_because" in now["party"]
            require(has_ended or link["owner"] in moved_or_arrived, f"{what} does not say that it has ended: {now}")
            continue
        comparison.require_same(what, [then], [only_fields_of(then, now)])
    gateway.stop()


def check_answers(deployment: Deployment, fixture: Fixture, comparison: Comparison) -> None:
    for topic in ANSWERS:
        released = [record["reads_as"] for record in fixture.second_half(topic)]
        present = deployment.tail(topic)[len(fixture.first_half(topic)) :]
        steps = {step["event_id"] for steps in UPGRADE_STEPS.values() for step in steps}
        present = [it for it in present if it.get("event_id") not in steps and it.get("kind") not in NEW_TEXTS]
        # Both processors write to `notifications`, in no order between them. So the cinemas' texts are put last.
        for records in [released, present]:
            records.sort(key=lambda record: "admission" in record)
        comparison.require_same(topic, released, present)


def check_nothing_became_unusable(deployment: Deployment, fixture: Fixture) -> None:
    # The bad records of the first half were read a second time. Nothing else may have become a dead letter.
    letters = [(letter["cause"], letter["value"]) for letter in deployment.tail("dead-letters")]
    planted = letters[: len(fixture.first_half("dead-letters"))]
    require(sorted(letters) == sorted(planted * 2), f"there are new dead letters: {letters}")
    for topic in CHANGELOGS:
        unreadable = [record for record in deployment.tail(topic) if "unreadable" in record]
        require(not unreadable, f"{topic} now has unreadable records: {unreadable}")


def check_open_payments_keep_their_ids(deployment: Deployment, fixture: Fixture) -> None:
    """A payment's id is its idempotency key at the provider, so a new one would move the money a second time."""
    orders, planted = deployment.tail("payments"), len(fixture.first_half("payments"))
    old_ids = {(order["booking_id"], order["payment_key"]): order["payment_id"] for order in orders[:planted]}
    again = [order for order in orders[planted:] if (order["booking_id"], order["payment_key"]) in old_ids]
    require({order["kind"] for order in again} == {"charge", "refund"}, "no open charge and refund were ordered again")
    for order in again:
        old_id = old_ids[order["booking_id"], order["payment_key"]]
        require(order["payment_id"] == old_id, f"the payment {old_id} has lost its id: {order}")


def check_upgrade(deployment: Deployment, fixture: Fixture, has_directories: bool, restarts: bool) -> None:
    began_at = time.time()
    plant(deployment, fixture)
    check_every_record_reads(deployment, fixture)
    earlier, later = hold_second_half(deployment, fixture)
    for rule_set in RULE_SETS if has_directories else []:
        with tarfile.open(fixture.directory / f"{rule_set}.tar.gz") as archive:
            archive.extractall(deployment.directory)

    # The input is a new topic, so it is read again from its start. Each old event must be known as a repeat.
    processors = start_processors(deployment, "store" if has_directories else "nothing", "--accept-input-loss")
    for rule_set, topic in zip(RULE_SETS, INPUTS, strict=True):
        await_input(processors[rule_set], len(fixture.first_half(topic)))
    check_links(deployment, fixture, Comparison(fixture, began_at), "after_first_half")

    play(earlier, processors)
    if restarts:
        read_at_first = {name: it.metric("maitred_restored_records_total") for name, it in processors.items()}
        for processor in processors.values():
            processor.stop()
        processors = start_processors(deployment, "store")
        for rule_set, processor in processors.items():
            is_newer = processor.metric("maitred_restored_records_total") < read_at_first[rule_set]
            require(is_newer, f"`{processor.name}` had not brought its state directory up to date when it stopped")
    play(later, processors)
    for processor in processors.values():
        processor.stop()

    comparison = Comparison(fixture, began_at)
    check_nothing_became_unusable(deployment, fixture)
    check_open_payments_keep_their_ids(deployment, fixture)
    check_links(deployment, fixture, comparison, "after_second_half")
    check_answers(deployment, fixture, comparison)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    binary, *directories = map(Path, sys.argv[1:])
    directories = directories or sorted((Path(__file__).parent / "released").glob("*-whole"))
    require(directories, "there is no fixture in tests/released")
    has_failed = False
    for directory, has_directories, restarts in product(directories, [True, False], [False, True]):
        source = "its state directories" if has_directories else "its changelogs alone"
        print(
            f"upgrade {directory.name} from {source}{', with a restart' if restarts else ''} ...", end=" ", flush=True
        )
        try:
            with new_deployment(binary) as deployment:
                check_upgrade(deployment, Fixture(directory), has_directories, restarts)
            print("ok")
        except Failure as failure:
            print(f"FAILED\n{failure}")
            has_failed = True
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
