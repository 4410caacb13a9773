//! Which transaction each batch belongs to, and how each transaction ends.

use super::contents::Opened;
use super::framing::Framed;
use super::limits::OPEN_TRANSACTIONS;
use super::{Cause, Fault};
use crate::ids::Pid;
use std::collections::BTreeMap;

/// What to do about a transaction that the file ends in the middle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    Fail,
    Skip,
}

/// Whether each transaction of a file commits, where that is known, in the order in which they begin.
#[derive(Debug, Default)]
pub struct Outcomes(Vec<Option<bool>>);

/// A batch that is not a control batch.
#[derive(Debug)]
pub struct Data {
    pub framed: Framed,
    /// The number of its transaction, if it is in one.
    transaction: Option<usize>,
}

#[derive(Debug)]
pub struct Transactions {
    unfinished: Unfinished,
    pub outcomes: Outcomes,
    begun: usize,
    /// The number of each producer's open transaction. Epochs play no part: the marker that fences a producer has a
    /// higher one than the batches that it aborts.
    open: BTreeMap<Pid, usize>,
    /// Where each open transaction begins in the file, by its number, unless its outcome was known beforehand.
    undecided: BTreeMap<usize, u64>,
}

impl Transactions {
    pub fn new(unfinished: Unfinished, outcomes: Outcomes) -> Self {
        Self { unfinished, outcomes, begun: 0, open: BTreeMap::new(), undecided: BTreeMap::new() }
    }

    /// Takes the file's next batch, and gives it back unless it is a control batch.
    pub fn follow(&mut self, framed: Framed) -> Result<Option<Data>, Fault> {
        let batch = framed.batch();
        let pid = batch.pid();
        if batch.is_control() {
            // A marker may end nothing: its records can be in an earlier file, or have been compacted away.
            if let Some(commits) = Opened::new(framed)?.commits()
                && let Some(number) = self.open.remove(&pid)
            {
                self.decide(number, commits);
            }
            return Ok(None);
        }
        // The cleaner keeps a producer's last batch, empty, for its sequence. That begins nothing.
        let within = batch.is_transactional() && batch.count() > 0;
        let transaction = within.then(|| self.join(pid, framed.position)).transpose()?;
        Ok(Some(Data { framed, transaction }))
    }

    fn join(&mut self, pid: Pid, position: u64) -> Result<usize, Fault> {
        if let Some(&number) = self.open.get(&pid) {
            return Ok(number);
        }
        if self.open.len() == OPEN_TRANSACTIONS {
            return Err(Cause::TooManyOpen.at(position));
        }
        let number = self.begun;
        self.begun += 1;
        self.open.insert(pid, number);
        if number == self.outcomes.0.len() {
            self.outcomes.0.push(None);
            self.undecided.insert(number, position);
        }
        Ok(number)
    }

    fn decide(&mut self, number: usize, commits: bool) {
        self.outcomes.0[number] = Some(commits);
        self.undecided.remove(&number);
    }

    /// `None` until the marker of the batch's transaction has come.
    pub fn is_committed(&self, data: &Data) -> Option<bool> {
        data.transaction.map_or(Some(true), |number| self.outcomes.0[number])
    }

    /// Where the oldest transaction whose outcome is not known begins.
    pub fn undecided_from(&self) -> Option<u64> {
        self.undecided.values().next().copied()
    }

    /// The file ends here. Afterwards every outcome is known.
    pub fn end(&mut self) -> Result<(), Fault> {
        while let Some((&number, &position)) = self.undecided.first_key_value() {
            match self.unfinished {
                Unfinished::Fail => return Err(Cause::Unfinished.at(position)),
                Unfinished::Skip => self.decide(number, false),
            }
        }
        Ok(())
    }
}
