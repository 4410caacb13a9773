"""kafka-python as an independent reader and writer of segment files. Bytes are hex in the JSON.

    peer.py write < records.json > files.json
    peer.py read < segment.log > batches.json
"""

import json
import sys
from unittest.mock import patch

import lz4.frame
import snappy
import zstandard
from kafka.record import MemoryRecords, default_records


def zstd_stream(window_log):
    """As the Java client writes it: with no content size, and so with a whole window. Level 22 has one of 2^27."""

    def encode(data):
        parameters = zstandard.ZstdCompressionParameters.from_level(3, window_log=window_log)
        stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
        return stream.compress(data) + stream.flush()

    return encode


def lz4_linked(data):
    return lz4.frame.compress(data, block_linked=True, block_checksum=True, content_checksum=True, store_size=False)


# Each codec's number and, for a form that other clients write, what replaces kafka-python's own encoder.
FORMS = {
    "none": (0, {}),
    "gzip": (1, {}),
    "snappy in xerial framing": (2, {}),
    "raw snappy": (2, {"snappy_encode": snappy.compress}),
    "lz4": (3, {}),
    "lz4 with linked blocks": (3, {"lz4_encode": lz4_linked}),
    "zstd": (4, {}),
    "zstd with no content size": (4, {"zstd_encode": zstd_stream(17)}),
    "zstd with the widest window": (4, {"zstd_encode": zstd_stream(27)}),
}


def from_hex(text):
    return None if text is None else bytes.fromhex(text)


def to_hex(data):
    return None if data is None else bytes(data).hex()


def build(records, codec, encoders):
    builder = default_records.DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 1 << 30)
    for offset, record in enumerate(records):
        headers = [(name, from_hex(value)) for name, value in record["headers"]]
        builder.append(offset, record["timestamp"], from_hex(record["key"]), from_hex(record["value"]), headers)
    with patch.dict(vars(default_records), encoders):
        batch = builder.build()
    assert default_records.DefaultRecordBatch(batch).compression_type == codec, "the records did not compress"
    return to_hex(batch)


def write():
    batches = json.load(sys.stdin)
    return {name: [build(records, *form) for records in batches] for name, form in FORMS.items()}


def describe(batch):
    assert batch.validate_crc(), "bad CRC"
    described = {"pid": batch.producer_id, "transactional": batch.is_transactional, "records": []}
    for record in batch:
        if batch.is_control_batch:
            described["marker"] = "commit" if record.commit else "abort" if record.abort else "other"
            continue
        headers = [[name, to_hex(value)] for name, value in record.headers]
        contents = {"timestamp": record.timestamp, "key": to_hex(record.key), "value": to_hex(record.value)}
        described["records"].append({"offset": record.offset, **contents, "headers": headers})
    return described


def read():
    file = MemoryRecords(sys.stdin.buffer.read())
    assert file.valid_bytes() == file.size_in_bytes(), "bytes are left over"
    return [describe(batch) for batch in file]


json.dump({"read": read, "write": write}[sys.argv[1]](), sys.stdout)
