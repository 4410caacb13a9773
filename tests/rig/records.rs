//! Records, and the host's end of the packed buffers. It uses none of the core's codecs, so each end checks the other.

type Field = Option<Vec<u8>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub key: Field,
    pub value: Field,
    pub headers: Vec<(Vec<u8>, Field)>,
    /// `None` asks for the log's clock.
    pub timestamp: Option<u64>,
}

impl Record {
    /// Each header's name, then its value.
    pub fn header_fields(&self) -> impl Iterator<Item = Option<&[u8]>> + Clone {
        self.headers.iter().flat_map(|(name, value)| [Some(name.as_slice()), value.as_deref()])
    }
}

pub fn pack(records: &[Record]) -> Vec<u8> {
    let mut out = Vec::new();
    for record in records {
        out.extend(record.timestamp.map_or(-1.0, |time| time as f64).to_le_bytes());
        out.extend((record.headers.len() as u32).to_le_bytes());
        for field in [record.key.as_deref(), record.value.as_deref()].into_iter().chain(record.header_fields()) {
            out.extend(field.map_or(-1, |bytes| bytes.len() as i32).to_le_bytes());
            out.extend_from_slice(field.unwrap_or_default());
        }
    }
    out
}

/// The records of a fetch, each with its offset.
pub fn unpack(buffer: &[u8]) -> Vec<(u64, Record)> {
    let Some((rest, table_at)) = buffer.split_last_chunk() else { return Vec::new() };
    let (mut data, mut table) = rest.split_at(u32::from_le_bytes(*table_at) as usize);
    let mut records = Vec::new();
    while !table.is_empty() {
        let offset = f64::from_le_bytes(take(&mut table)) as u64;
        let timestamp = Some(f64::from_le_bytes(take(&mut table)) as u64);
        let header_count = u32::from_le_bytes(take(&mut table));
        let mut field = || {
            let length = usize::try_from(i32::from_le_bytes(take(&mut table))).ok()?;
            Some(data.split_off(..length).expect("a field lies within the data").to_vec())
        };
        let (key, value) = (field(), field());
        let headers = (0..header_count).map(|_| (field().expect("a header has a name"), field())).collect();
        records.push((offset, Record { key, value, headers, timestamp }));
    }
    assert!(data.is_empty(), "the table accounts for all the data");
    records
}

fn take<const N: usize>(table: &mut &[u8]) -> [u8; N] {
    table.split_off(..N).and_then(|bytes| bytes.try_into().ok()).expect("the table ends with a whole record")
}
