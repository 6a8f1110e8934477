import time

from confluent_kafka import Producer


def produce(stack, topic, gateway, values, key=None, headers=None):
    """Writes records as if they came from a gateway now, a millisecond apart."""
    producer = Producer({"bootstrap.servers": stack.kafka, "partitioner": "murmur2_random"})
    now = int(time.time() * 1000)
    for index, value in enumerate(values):
        provenance = {"gateway": gateway, "received_at": str(now + index)} | (headers or {})
        producer.produce(topic, value, key or gateway, headers=provenance)
    assert producer.flush(90) == 0
