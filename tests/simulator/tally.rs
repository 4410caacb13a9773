//! How often each rare path was reached. A simulation proves nothing about a path that it never takes.

use fencelog::Reason;
use std::collections::BTreeMap;
use std::fmt;

macro_rules! paths {
    ($($path:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Path { $($path,)* }

        const PATHS: &[Path] = &[$(Path::$path,)*];
    };
}

paths! {
    Commit,
    CommitFailed,
    CommitLandedInDoubt,
    CrashBeforeCommit,
    CrashAfterCommit,
    ClockWentBack,
    TimerRestarted,
    TimerRestored,
    TimerMovedForward,
    RequestLost,
    ReplyLost,
    RepeatAnswered,
    RepeatDecidedAfresh,
    SessionForgotten,
    CommitOnFullStore,
    Migrated,
    MigratedOnFullStore,
    ReserveStored,
    ReserveSpent,
    Fold,
    FoldOfLongJournal,
    DirectSegment,
    CompressedSegment,
    AbortedPage,
    DuplicatesSkipped,
    NewAnonymousLease,
    TransactionCommitted,
    TransactionCommittedOffsets,
    TransactionRevokedAtCommit,
    MemberStalled,
    PartitionHandedOver,
    RetentionByAge,
    RetentionBySize,
    HousekeepingWroteSegment,
    HousekeepingStepRepeated,
    HousekeepingWaited,
    RoundsOverlapped,
    ScratchPage,
    SettledUnderFutureTimes,
    AbortedRecordHidden,
    SupersededRecordGone,
    TombstoneGone,
    HousekeepingWroteRun,
    IndexDamaged,
    KeyExpectedPastStable,
    SelectedPastStable,
}

/// The refusals that the workload is meant to provoke.
const REFUSALS: &[Reason] = &[
    Reason::OffsetMismatch,
    Reason::BehindFailure,
    Reason::MirrorMoved,
    Reason::KeyMoved,
    Reason::KeyExists,
    Reason::KeyMissing,
    Reason::KeyInTransaction,
    Reason::NoIndex,
    Reason::NotIndexed,
    Reason::MetadataMismatch,
    Reason::SequenceGap,
    Reason::Revoked,
    Reason::TimedOut,
    Reason::WritesMissing,
    Reason::TopicDeleted,
    Reason::Fenced,
    Reason::LeaseExpired,
    Reason::DeadTopic,
    Reason::Closed,
    Reason::LogReset,
    Reason::BelowStart,
    Reason::PastEnd,
    Reason::PastStable,
    Reason::Purged,
    Reason::InTransaction,
    Reason::TransactionEnded,
    Reason::StaleRequest,
    Reason::Full,
    Reason::BadSegment,
    Reason::BadJournal,
];

#[derive(Default, PartialEq)]
pub struct Tally {
    paths: BTreeMap<Path, u64>,
    refusals: BTreeMap<u32, u64>,
}

impl Tally {
    pub fn reach(&mut self, path: Path) {
        *self.paths.entry(path).or_default() += 1;
    }

    pub fn reach_if(&mut self, reached: bool, path: Path) {
        if reached {
            self.reach(path);
        }
    }

    pub fn refusal(&mut self, reason: Reason) {
        *self.refusals.entry(reason.into()).or_default() += 1;
    }

    pub fn add(&mut self, other: &Self) {
        other.paths.iter().for_each(|(&path, count)| *self.paths.entry(path).or_default() += count);
        other.refusals.iter().for_each(|(&reason, count)| *self.refusals.entry(reason).or_default() += count);
    }

    pub fn unreached(&self) -> Vec<String> {
        self.rows().filter(|&(_, count)| count == 0).map(|(name, _)| name).collect()
    }

    fn rows(&self) -> impl Iterator<Item = (String, u64)> {
        let paths = PATHS.iter().map(|path| (format!("{path:?}"), self.paths.get(path)));
        let refusals =
            REFUSALS.iter().map(|&reason| (format!("Refused: {reason:?}"), self.refusals.get(&reason.into())));
        paths.chain(refusals).map(|(name, count)| (name, count.copied().unwrap_or(0)))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.rows().try_for_each(|(name, count)| writeln!(out, "{count:>12}  {name}"))
    }
}
