//! The buffers in which records cross to and from the host.

use super::batches::encode;
use super::{contents, hex, random_record};
use crate::notation::records;
use crate::rig::{self, Random};
use fencelog::format::batch::{Author, Batch};
use fencelog::format::packed::{NewRecord, Outgoing, pack};
use fencelog::ids::{MAX_SAFE_INTEGER, Offset, Time};

#[test]
fn incoming_records_round_trip_and_are_refused_when_cut_short() {
    let mut random = Random(4);
    for _ in 0..500 {
        let record = random_record(&mut random);
        let mut packed = Vec::new();
        pack(&mut packed, record.timestamp.map(Time), contents(&record));
        assert_eq!(packed, rig::pack(std::slice::from_ref(&record)));
        assert!(NewRecord::parse(&mut &packed[..random.index(packed.len())]).is_err());

        packed.extend([0; 9]);
        let mut rest = packed.as_slice();
        let NewRecord { timestamp, contents, size } = NewRecord::parse(&mut rest).unwrap();
        assert_eq!((rest.len(), timestamp), (9, record.timestamp.map(Time)));
        assert_eq!((contents.key, contents.value), (record.key.as_deref(), record.value.as_deref()));
        assert!(contents.header_fields.eq(record.header_fields()));
        let fields = [contents.key, contents.value].into_iter().chain(record.header_fields());
        assert_eq!(size, fields.flatten().map(<[u8]>::len).sum());
    }
}

#[test]
fn timestamp_is_a_safe_integer_or_minus_one() {
    let parse = |number: f64| {
        let packed = [&number.to_le_bytes()[..], &hex("00000000 ffffffff ffffffff")].concat();
        NewRecord::parse(&mut packed.as_slice()).map(|record| record.timestamp).ok()
    };
    assert_eq!(
        [-1.0, 0.0, MAX_SAFE_INTEGER as f64].map(parse),
        [None, Some(Time(0)), Some(Time(MAX_SAFE_INTEGER))].map(Some)
    );
    for number in [-2.0, 0.5, MAX_SAFE_INTEGER as f64 + 1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(parse(number), None, "{number}");
    }
}

#[test]
fn header_needs_a_name_and_a_length_is_never_below_minus_one() {
    for text in
        ["01000000 ffffffff ffffffff ffffffff ffffffff", "00000000 feffffff ffffffff", "ffffffff ffffffff ffffffff"]
    {
        assert!(NewRecord::parse(&mut hex(&format!("0000000000000000 {text}")).as_slice()).is_err(), "{text}");
    }
}

#[test]
fn outgoing_records_are_their_bytes_and_then_a_table() {
    let mut records = records("k=");
    records[0].headers = vec![(b"h".into(), Some(b"ij".into()))];
    let bytes = encode(0, Author::default(), &records);
    let mut outgoing = Outgoing::default();
    outgoing.push(Offset(1), 2, &Batch::parse(&mut bytes.as_slice()).unwrap().records().next().unwrap().unwrap());
    let expected =
        "6b 68 696a  000000000000f03f 0000000000000040 01000000 01000000 ffffffff 01000000 02000000  04000000";
    assert_eq!(outgoing.finish(), hex(expected));
    assert_eq!(Outgoing::default().finish(), []);
}
