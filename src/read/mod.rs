//! Reading. A [`Query`] is answered from the state alone; a [`Fetch`] also reads segments.

mod describe;
mod fetch;
mod poll;
mod query;
mod scan;
mod survey;
mod watch;

pub use describe::Description;
pub use fetch::{Fetch, FetchQuery, Fetched, Want};
pub use poll::{Held, Owned, Poll, Standing};
pub use query::{Answer, Bounds, Query};
pub use scan::Scanner;
pub(crate) use scan::{Flow, Goal, Scan, Window};
pub use survey::{Extent, Survey};
pub use watch::Watch;
