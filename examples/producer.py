"""Opens a restaurant, if it is new, and puts a party in its line. It needs `pip install 'confluent-kafka[avro]'`.

Set MAITRED_BROKERS, and MAITRED_TOPIC_PREFIX if you changed the prefix. The events are sent as JSON. To send Avro
through a Schema Registry instead, set MAITRED_SCHEMA_REGISTRY and, if it needs a login, MAITRED_SCHEMA_REGISTRY_AUTH.
"""

import json
import os
import uuid
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, topic_record_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

TOPIC = os.environ.get("MAITRED_TOPIC_PREFIX", "maitred.") + "restaurant-events"

# maitred matches fields by name, so a chain's schema needs only those that it sends.
TABLE = {
    "type": "record",
    "name": "Table",
    "fields": [{"name": "id", "type": "string"}, {"name": "capacity", "type": "int"}],
}
SCHEMA = {
    "type": "record",
    "name": "TillEvent",
    "namespace": "bistro",
    "fields": [
        {"name": "event_id", "type": "string"},
        {"name": "restaurant_id", "type": "string"},
        {"name": "type", "type": "string"},
        {"name": "party_id", "type": ["null", "string"], "default": None},
        {"name": "size", "type": ["null", "int"], "default": None},
        {"name": "name", "type": ["null", "string"], "default": None},
        {"name": "phone", "type": ["null", "string"], "default": None},
        {"name": "phone_region", "type": ["null", "string"], "default": None},
        {"name": "create_if_missing", "type": ["null", "boolean"], "default": None},
        {"name": "tables", "type": ["null", {"type": "array", "items": TABLE}], "default": None},
    ],
}


def avro_serializer(url: str) -> AvroSerializer:
    registry = {"url": url}
    if login := os.environ.get("MAITRED_SCHEMA_REGISTRY_AUTH"):
        registry["basic.auth.user.info"] = login
    serializer: AvroSerializer = AvroSerializer(
        SchemaRegistryClient(registry),
        json.dumps(SCHEMA),
        conf={
            # The subject is <topic>-bistro.TillEvent, so it clashes with neither maitred's nor another chain's.
            "subject.name.strategy": topic_record_subject_name_strategy,
            # Otherwise a field that the schema lacks would be dropped without a word.
            "validate.strict.allow.default": True,
        },
    )
    return serializer


registry_url = os.environ.get("MAITRED_SCHEMA_REGISTRY")
to_avro = avro_serializer(registry_url) if registry_url else None

producer = Producer(
    {
        "bootstrap.servers": os.environ["MAITRED_BROKERS"],
        # This is optional. With librdkafka's default hash, maitred forwards most events, which costs one more hop.
        "partitioner": "murmur2_random",
        # Keeps a restaurant's events in order when a send is retried.
        "enable.idempotence": True,
    }
)


def check(error: KafkaError | None, _: Message) -> None:
    if error:
        raise KafkaException(error)


def send(restaurant_id: str, kind: str, **fields: Any) -> None:  # noqa: ANN401
    # An event that is sent again must keep its id, so in a real system store the id with it.
    event = {"event_id": str(uuid.uuid4()), "restaurant_id": restaurant_id, "type": kind, **fields}
    value = to_avro(event, SerializationContext(TOPIC, MessageField.VALUE)) if to_avro else json.dumps(event)
    producer.produce(TOPIC, key=restaurant_id, value=value, on_delivery=check)
    producer.poll(0)


# Unlike `configure`, `amend` keeps the settings that it does not name.
floor = [{"id": "T1", "capacity": 2}]
send("bistro/soho", "amend", create_if_missing=True, name="Bistro Soho", phone_region="GB", tables=floor)
send("bistro/soho", "join", party_id="p1", size=2, name="Ana", phone="07700 900123")
producer.flush()
