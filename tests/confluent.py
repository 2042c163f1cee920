"""Confluent's own Avro serializer and deserializer, for the tests to drive.

confluent.py write TOPIC SCHEMA_FILE prefix|header RECORD
confluent.py read TOPIC COUNT [SCHEMA_FILE]
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

BROKERS = {"bootstrap.servers": os.environ["MAITRED_BROKERS"]}
REGISTRY = SchemaRegistryClient(
    {"url": os.environ["MAITRED_SCHEMA_REGISTRY"], "basic.auth.user.info": os.environ["MAITRED_SCHEMA_REGISTRY_AUTH"]}
)


def write(topic: str, schema_file: str, framing: str, record: str) -> None:
    conf = {"schema.id.serializer": header_schema_id_serializer} if framing == "header" else {}
    serialize, event = AvroSerializer(REGISTRY, Path(schema_file).read_text(), conf=conf), json.loads(record)
    headers: dict[str, Any] = {}
    value = serialize(event, SerializationContext(topic, MessageField.VALUE, headers))
    assert bool(headers) == (framing == "header")
    producer = Producer({**BROKERS, "partitioner": "murmur2_random"})
    producer.produce(topic, key=event["restaurant_id"], value=value, headers=headers)
    producer.flush()


def read(topic: str, count: str, schema_file: str | None = None) -> None:
    deserialize = AvroDeserializer(REGISTRY, Path(schema_file).read_text() if schema_file else None)
    consumer = Consumer({**BROKERS, "group.id": f"{topic}-python", "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    for message in consumer.consume(int(count), timeout=100):
        print(json.dumps(deserialize(message.value(), SerializationContext(topic, MessageField.VALUE))))
    consumer.close()


if sys.argv[1] == "write":
    write(*sys.argv[2:])
else:
    read(*sys.argv[2:])
