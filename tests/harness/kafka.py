import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition


def read_topic(brokers, topic, key=None, timeout=90):
    """All that a topic holds now, each partition in order, as confluent_kafka's messages."""
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": "tests",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
        }
    )
    try:
        unread = set(consumer.list_topics(topic, timeout).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
        messages = []
        deadline = time.monotonic() + timeout
        while unread:
            if time.monotonic() > deadline:
                raise TimeoutError(f"partitions {unread} of {topic} were not read to their end")
            message = consumer.poll(1)
            if message is None:
                continue
            if message.error():
                if message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())
            elif key is None or message.key() == key.encode():
                messages.append(message)
        return messages
    finally:
        consumer.close()
