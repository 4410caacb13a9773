//! The real IndexedDB adapter, as a store for the core.

use fencelog::store::{Read, Rows, Sink};
use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use std::ops::Range;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen(module = "/.build/wasm-tests/host.js")]
extern "C" {
    pub fn connect(name: &str) -> JsValue;
    pub fn destroy(name: &str) -> Promise;
    #[wasm_bindgen(js_name = transact)]
    fn transact_in_host(store: &JsValue, write: bool, next: &JsValue) -> Promise;
}

fn object(fields: &[(&str, JsValue)]) -> JsValue {
    let object = Object::new();
    for (name, value) in fields {
        Reflect::set(&object, &(*name).into(), value).unwrap();
    }
    object.into()
}

#[derive(Default)]
pub struct Writes(Array);

impl Sink for Writes {
    fn put(&mut self, key: &str, value: &[u8], bulk: bool) {
        self.0.push(&object(&[("key", key.into()), ("value", Uint8Array::from(value).into()), ("bulk", bulk.into())]));
    }

    fn delete(&mut self, range: Range<String>) {
        self.0.push(&object(&[("from", range.start.into()), ("to", range.end.into())]));
    }
}

pub enum Step {
    Read(Vec<Read>),
    Commit(Writes),
}

fn answers_of(answers: &JsValue) -> Vec<Rows> {
    let bytes = |row: JsValue| match row.dyn_ref::<Uint8Array>() {
        Some(bytes) => bytes.to_vec(),
        None => row.as_string().unwrap_or_default().into_bytes(),
    };
    Array::from(answers).iter().map(|rows| Array::from(&rows).iter().map(bytes).collect()).collect()
}

/// Runs one transaction, and returns the answers to its last reads.
pub async fn transact(store: &JsValue, write: bool, mut program: impl FnMut(&[Rows]) -> Step + 'static) -> Vec<Rows> {
    let read = |Read { range, limit, keys }: Read| {
        object(&[
            ("from", range.start.into()),
            ("to", range.end.into()),
            ("limit", limit.into()),
            ("keys", keys.into()),
        ])
    };
    let next = Closure::<dyn FnMut(JsValue) -> JsValue>::new(move |answers| match program(&answers_of(&answers)) {
        Step::Read(reads) => object(&[("value", reads.into_iter().map(read).collect::<Array>().into())]),
        Step::Commit(writes) => object(&[("value", writes.0.into()), ("done", true.into())]),
    });
    answers_of(&JsFuture::from(transact_in_host(store, write, next.as_ref())).await.unwrap())
}
