//! The core of fencelog.
