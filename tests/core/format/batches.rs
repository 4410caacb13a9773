//! Kafka's RecordBatch v2, its records and their varints.

use super::{contents, hex, plain_crc32c, random_number, random_record};
use crate::notation::records;
use crate::rig::{self, Random};
use fencelog::format::Malformed;
use fencelog::format::batch::{Author, Batch, BatchWriter, write_marker};
use fencelog::format::record::Record;
use fencelog::ids::{Epoch, MAX_SAFE_INTEGER, Offset, Pid, Sequence, Time};

/// Writes after other bytes, as in a partition's tail.
pub fn encode(base: u64, author: Author, records: &[rig::Record]) -> Vec<u8> {
    let mut out = vec![0xee; 3];
    let mut writer = BatchWriter::new(&mut out, Offset(base), author);
    records.iter().for_each(|record| writer.push(Time(record.timestamp.unwrap_or(0)), contents(record)));
    let bytes = writer.bytes();
    assert_eq!(writer.finish() as usize, records.len());
    assert_eq!(out.len(), 3 + bytes);
    out.split_off(3)
}

fn decode(mut bytes: &[u8]) -> Result<Vec<(u64, rig::Record)>, Malformed> {
    let batch = Batch::parse(&mut bytes)?;
    let owned = |record: Record| {
        let fields: Vec<_> = record.header_fields().map(|field| field.map(Vec::from)).collect();
        assert_eq!(fields.len(), 2 * record.header_count);
        let headers = fields.chunks(2).map(|pair| (pair[0].clone().unwrap(), pair[1].clone())).collect();
        let (key, value) = (record.key.map(Vec::from), record.value.map(Vec::from));
        let timestamp = Some(batch.timestamp_of(&record) as u64);
        (batch.offset_of(&record).0, rig::Record { key, value, headers, timestamp })
    };
    batch.records().map(|record| record.map(owned)).collect()
}

/// Fills in the CRC of a batch that is spelt out in hex.
fn with_crc(text: &str) -> Vec<u8> {
    let mut bytes = hex(text);
    let crc = plain_crc32c(&bytes[21..]);
    bytes[17..21].copy_from_slice(&crc.to_be_bytes());
    bytes
}

#[test]
fn batch_has_the_layout_that_kafka_gives() {
    let mut records = records("k=v@1000 k=@936");
    records[0].headers = vec![(b"h".into(), Some(b"i".into())), (b"j".into(), None)];
    records[1].key = None;
    let author = Author { producer: Some((Pid(7), Epoch(3))), sequence: Some(Sequence(9)), transactional: true };
    let expected = with_crc(
        "0000000000000105 00000048 00000000 02 00000000 0010 00000001 00000000000003e8 00000000000003e8
         0000000000000007 0003 00000009 00000002
         1e 00 00 00 026b 0276 04 0268 0269 026a 01
         0c 00 7f 02 01 01 00",
    );
    assert_eq!(encode(0x105, author, &records), expected);

    let batch = Batch::parse(&mut expected.as_slice()).unwrap();
    assert_eq!((batch.base(), batch.end(), batch.count(), batch.pid()), (Offset(0x105), Offset(0x107), 2, Pid(7)));
    assert_eq!((batch.is_transactional(), batch.is_control(), batch.max_timestamp()), (true, false, 1000));
    assert_eq!(batch.body(), &expected[61..]);
}

#[test]
fn marker_is_a_control_batch_of_78_bytes() {
    for (committed, kind) in [(false, "0000"), (true, "0001")] {
        let mut marker = Vec::new();
        assert_eq!(write_marker(&mut marker, Offset(5), (Pid(7), Epoch(3)), committed, Time(1000)), 1);
        let expected = with_crc(&format!(
            "0000000000000005 00000042 00000000 02 00000000 0030 00000000 00000000000003e8 00000000000003e8
             0000000000000007 0003 ffffffff 00000001
             20 00 00 00 08 0000 {kind} 0c 0000 00000000 00"
        ));
        assert_eq!((marker.len(), &marker), (78, &expected));
        assert!(Batch::parse(&mut marker.as_slice()).unwrap().is_control());
    }
}

#[test]
fn batch_with_no_producer_has_minus_one_for_each_of_its_numbers() {
    let bytes = encode(0, Author::default(), &records("a"));
    assert_eq!((&bytes[21..23], &bytes[43..57]), (&[0; 2][..], &[0xff; 14][..]));
    assert!(!Batch::parse(&mut bytes.as_slice()).unwrap().is_transactional());
}

#[test]
fn header_carries_the_low_bits_of_epoch_and_sequence_and_is_never_negative() {
    let (producer, sequence) = (Some((Pid(0), Epoch(0x1_8002))), Some(Sequence(0x1_8000_0003)));
    let bytes = encode(0, Author { producer, sequence, transactional: false }, &records("a"));
    assert_eq!(bytes[51..57], hex("0002 00000003"));
}

#[test]
fn varints_are_zigzag_and_as_short_as_they_can_be() {
    for (delta, varint) in [(0, "00"), (-1, "01"), (1, "02"), (63, "7e"), (-64, "7f"), (64, "8001"), (-8193, "818001")]
    {
        let bytes = encode(0, Author::default(), &records(&format!("@10000 @{}", 10000 + delta)));
        let expected = hex(&format!("{:02x} 00 {varint} 02 01 01 00", 10 + varint.len()));
        assert_eq!(bytes[68..], expected);
        assert_eq!(Record::parse(&mut expected.as_slice()).unwrap().timestamp_delta, delta);
    }
    let widest = hex("1e 00 ffffffffffffffffff01 00 01 01 00");
    assert_eq!(Record::parse(&mut widest.as_slice()).unwrap().timestamp_delta, i64::MIN);
}

#[test]
fn malformed_records_are_refused() {
    for (fault, text) in [
        ("a null record", "01"),
        ("a length past the input", "0e 00 00 00 01 01 00"),
        ("bytes left over", "0e 00 00 00 01 01 00 00"),
        ("a length below -1", "0c 00 00 00 03 01 00"),
        ("a negative count of headers", "0c 00 00 00 01 01 01"),
        ("a header with no name", "10 00 00 00 01 01 02 01 01"),
        ("a varint of eleven bytes", "20 00 8080808080808080808000 00 01 01 00"),
    ] {
        assert_eq!(Record::parse(&mut hex(text).as_slice()).err(), Some(Malformed), "{fault}");
    }
}

#[test]
fn header_that_does_not_match_its_records_is_refused() {
    let good = encode(5, Author::default(), &records("a b"));
    for (fault, at, text) in [
        ("an unsafe base offset", 0, "0020000000000000"),
        ("a length shorter than a header", 8, "00000030"),
        ("a length past the input", 8, "00000042"),
        ("another magic", 16, "01"),
        ("a negative last offset delta", 23, "ffffffff"),
        ("a record past the last offset", 23, "00000000"),
        ("too low a count", 57, "00000001"),
        ("too high a count", 57, "00000003"),
        ("an offset used twice", 72, "00"),
    ] {
        let mut bytes = good.clone();
        bytes.splice(at..at + text.len() / 2, hex(text));
        assert_eq!(decode(&bytes), Err(Malformed), "{fault}");
    }
    assert!(decode(&encode(MAX_SAFE_INTEGER - 1, Author::default(), &records("a"))).is_ok());
}

#[test]
fn batch_with_no_records_left_is_valid() {
    let mut bytes = encode(4, Author::default(), &records("a b"));
    bytes.truncate(61);
    (bytes[11], bytes[60]) = (49, 0);
    assert_eq!(decode(&bytes), Ok(Vec::new()));
}

#[test]
fn random_batches_round_trip_and_can_be_filtered() {
    let mut random = Random(2);
    for _ in 0..300 {
        let mut records: Vec<_> = (0..=random.below(70)).map(|_| random_record(&mut random)).collect();
        records.iter_mut().for_each(|record| _ = record.timestamp.get_or_insert(0));
        let base = random_number(&mut random) / 2;
        let bytes = encode(base, Author { transactional: true, ..Author::default() }, &records);
        let batch = Batch::parse(&mut bytes.as_slice()).unwrap();
        assert_eq!(Some(batch.max_timestamp() as u64), records.iter().map(|record| record.timestamp).max().unwrap());
        let mut expected: Vec<_> = (base..).zip(records).collect();
        assert_eq!(decode(&bytes).unwrap(), expected);

        let (mut out, settle) = (vec![0xee], random.one_in(2));
        batch.write_filtered(&mut out, settle, &mut |record| record.key.is_none()).unwrap();
        expected.retain(|(_, record)| record.key.is_none());
        if expected.is_empty() {
            assert_eq!(out, [0xee]);
            continue;
        }
        let filtered = Batch::parse(&mut &out[1..]).unwrap();
        assert_eq!(
            (filtered.end(), filtered.is_transactional(), filtered.has_valid_crc()),
            (batch.end(), !settle, true)
        );
        assert_eq!(decode(filtered.bytes).unwrap(), expected);
    }
}

#[test]
fn garbled_batch_is_refused_or_fails_its_crc() {
    let mut random = Random(3);
    for _ in 0..3000 {
        let good = encode(0, Author::default(), &[random_record(&mut random), random_record(&mut random)]);
        assert_eq!(decode(&good[..random.index(good.len())]), Err(Malformed));
        let mut bytes = good.clone();
        bytes[17 + random.index(good.len() - 17)] ^= 1 + random.below(255) as u8;
        let Ok(batch) = Batch::parse(&mut bytes.as_slice()) else { continue };
        assert!(!batch.has_valid_crc());
        let mut out = Vec::new();
        let copied = batch.write_filtered(&mut out, false, &mut |_| true);
        assert_eq!((copied.is_err(), out.is_empty()), (decode(&bytes).is_err(), copied.is_err()));
    }
}
