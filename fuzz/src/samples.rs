//! Sound records and batches, for the targets to start from.

use crate::notation::records;
use crate::rig::{Record, pack};
use fencelog::format::batch::{Author, BatchWriter};
use fencelog::format::packed::NewRecord;
use fencelog::ids::{Offset, Time};

/// Packed records with every kind of field.
pub fn packed() -> Vec<u8> {
    let headers = vec![(b"name".into(), Some(b"value".into())), (Vec::new(), None)];
    pack(&[records("a k=b@900 k= #200"), vec![Record { headers, ..Record::default() }]].concat())
}

/// One batch of the records at the front of `packed`, of which there has to be one.
pub fn batch(mut packed: &[u8], author: Author) -> Vec<u8> {
    let mut out = Vec::new();
    let mut writer = BatchWriter::new(&mut out, Offset(0), author);
    while let Ok(record) = NewRecord::parse(&mut packed) {
        writer.push(record.timestamp.unwrap_or(NOW), record.contents);
    }
    writer.finish();
    out
}

/// The timestamp that [`batch`] gives a record with none.
pub const NOW: Time = Time(1000);
