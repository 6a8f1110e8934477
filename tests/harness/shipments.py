"""Shipments that no healthy agent would send, and a way to put them on a topic."""

import time

import flatbuffers
from confluent_kafka import Producer


def _vector(builder, items, size, prepend):
    builder.StartVector(size, len(items), min(size, 8))
    for item in reversed(items):
        prepend(item)
    return builder.EndVector()


def _structs(builder, rows, width):
    """A vector of structs, each of `width` 64-bit fields."""

    def prepend(row):
        for field in reversed(row):
            builder.PrependInt64(field)

    return _vector(builder, rows, 8 * width, prepend)


def _run_state(builder, run, accepted, held=(), evicted=(), closed=False):
    source = builder.CreateString("ford")
    held = _structs(builder, held, 2)
    evicted = _structs(builder, [(*loss, 0) for loss in evicted], 5)
    builder.StartObject(8)
    builder.PrependUint64Slot(0, run, 0)
    builder.PrependUOffsetTRelativeSlot(2, source, 0)
    builder.PrependUint64Slot(3, accepted, 0)
    builder.PrependBoolSlot(4, closed, False)
    builder.PrependUOffsetTRelativeSlot(5, held, 0)
    builder.PrependUOffsetTRelativeSlot(6, evicted, 0)
    return builder.EndObject()


def _parcel(builder, run, first, count, version, body):
    body = builder.CreateByteVector(body)
    builder.StartObject(5)
    builder.PrependUint64Slot(0, run, 0)
    builder.PrependUint64Slot(1, first, 0)
    builder.PrependUint32Slot(2, count, 0)
    builder.PrependUint16Slot(3, version, 0)
    builder.PrependUOffsetTRelativeSlot(4, body, 0)
    return builder.EndObject()


def shipment(manifest=(), parcels=(), whole_manifest=False):
    """An envelope, as in shared/wire/envelope.fbs, from dicts of its tables' fields."""
    builder = flatbuffers.Builder()
    lists = [[_run_state(builder, **run) for run in manifest]]
    lists += [[_parcel(builder, **parcel) for parcel in parcels]]
    manifest, parcels = (_vector(builder, x, 4, builder.PrependUOffsetTRelative) for x in lists)
    builder.StartObject(6)
    builder.PrependUint64Slot(0, 1, 0)
    builder.PrependUOffsetTRelativeSlot(1, manifest, 0)
    builder.PrependUOffsetTRelativeSlot(2, parcels, 0)
    builder.PrependBoolSlot(5, whole_manifest, False)
    builder.Finish(builder.EndObject(), b"WBSH")
    return bytes(builder.Output())


def produce(stack, topic, gateway, values, key=None, headers=None):
    """Writes records as if they came from a gateway now, a millisecond apart."""
    producer = Producer({"bootstrap.servers": stack.kafka, "partitioner": "murmur2_random"})
    now = int(time.time() * 1000)
    for index, value in enumerate(values):
        provenance = {"gateway": gateway, "received_at": str(now + index)} | (headers or {})
        producer.produce(topic, value, key or gateway, headers=provenance)
    assert producer.flush(90) == 0
