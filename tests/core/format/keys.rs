//! Keys, whose order in the store is the log's only index.

use super::random_number;
use crate::rig::Random;
use fencelog::format::key::{self, KeyPrefix};
use fencelog::format::segment::Summary;
use fencelog::ids::{FrameNumber, MAX_SAFE_INTEGER, Offset, Time, TopicId, TopicPartition};

fn random_summary(random: &mut Random) -> Summary {
    let place =
        TopicPartition { topic: TopicId(random.pick(&[0, 1, 16, 17])), partition: random.pick(&[0, 1, 16, 1023]) };
    let end = random_number(random).max(1);
    let offsets = Offset(random.below(end))..Offset(end);
    let [bytes, records, appended_at, max_timestamp] = [(); 4].map(|()| random_number(random));
    let saved_bytes = random.pick(&[0, bytes / 2]);
    Summary {
        place,
        offsets,
        bytes,
        records,
        appended_at: Time(appended_at),
        max_timestamp: Time(max_timestamp),
        saved_bytes,
    }
}

#[test]
fn number_is_its_count_of_hex_digits_and_then_those_digits() {
    let keys = [0, 9, 16, 0xabc, MAX_SAFE_INTEGER].map(|number| key::frame(FrameNumber(number)));
    assert_eq!(keys, ["j.0", "j.19", "j.210", "j.3abc", "j.e1fffffffffffff"]);
    let (place, offsets) = (TopicPartition { topic: TopicId(1), partition: 0 }, Offset(3)..Offset(16));
    let summary =
        Summary { place, offsets, bytes: 5, records: 6, appended_at: Time(7), max_timestamp: Time(8), saved_bytes: 0 };
    assert_eq!(summary.key(), "s.11.0.210.13.15.16.17.18");
    assert_eq!(Summary { saved_bytes: 4, ..summary }.key(), "s.11.0.210.13.15.16.17.18.14");
}

#[test]
fn frames_sort_and_are_selected_by_number() {
    let mut random = Random(6);
    for _ in 0..2000 {
        let [one, other] = [(); 2].map(|()| FrameNumber(random_number(&mut random)));
        let key = key::frame(one);
        assert_eq!(key.cmp(&key::frame(other)), one.cmp(&other));
        assert_eq!(key::frames_from(other).contains(&key), one >= other);
        assert_eq!(key::frames_before(other).contains(&key), one < other);
        assert_eq!(key::only(&key::frame(other)).contains(&key), one == other);
        assert!(key::everything().contains(&key) && !key::checkpoints().contains(&key));
    }
}

#[test]
fn segments_sort_and_are_selected_by_place_and_end() {
    let mut random = Random(7);
    for _ in 0..4000 {
        let [one, other] = [(); 2].map(|()| random_summary(&mut random));
        let (key, end) = (one.key(), one.offsets.end);
        assert_eq!(Summary::from_key(key.as_bytes()), Ok(one.clone()));
        let order = (one.place, end).cmp(&(other.place, other.offsets.end));
        assert!(order.is_eq() || key.cmp(&other.key()) == order);

        let place = random.pick(&[one.place, other.place]);
        let [from, to] = [(); 2].map(|()| random.pick(&[Offset(end.0 - 1), end, other.offsets.end]));
        assert_eq!(KeyPrefix::Segments.of_topic(place.topic).contains(&key), place.topic == one.place.topic);
        assert_eq!(KeyPrefix::Segments.from(place, from).contains(&key), place == one.place && from < end);
        assert_eq!(
            KeyPrefix::Segments.within(place, from..to).contains(&key),
            place == one.place && from < end && end <= to
        );
        assert!(
            !KeyPrefix::Aborted.of_topic(place.topic).contains(&key)
                && !key::frames_from(FrameNumber(0)).contains(&key)
        );
    }
}

#[test]
fn only_the_one_spelling_of_a_key_is_accepted() {
    assert!(Summary::from_key(b"s.11.0.12.11.0.0.0.0").is_ok());
    for (fault, key) in [
        ("another letter", "a.11.0.12.11.0.0.0.0"),
        ("a number too few", "s.11.0.12.11.0.0.0"),
        ("a number too many", "s.11.0.12.11.0.0.0.0.0"),
        ("more saved than there is", "s.11.0.12.11.11.0.0.0.12"),
        ("a partition of over 32 bits", "s.11.9100000000.12.11.0.0.0.0"),
        ("a leading zero", "s.201.0.12.11.0.0.0.0"),
        ("a wrong count of digits", "s.21.0.12.11.0.0.0.0"),
        ("a capital", "s.1A.0.12.11.0.0.0.0"),
        ("no offsets", "s.11.0.12.12.0.0.0.0"),
        ("a partition past 32 bits", "s.11.9100000000.12.11.0.0.0.0"),
        ("an unsafe integer", "s.e20000000000000.0.12.11.0.0.0.0"),
        ("an overlong number", "s.1fffffffffffffffffff.0.12.11.0.0.0.0"),
    ] {
        assert!(Summary::from_key(key.as_bytes()).is_err(), "{fault}");
    }
}
