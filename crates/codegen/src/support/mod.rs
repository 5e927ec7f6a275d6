//! What every layer uses: errors, options, stages, threads and small containers.

pub(crate) mod body_source;
pub(crate) mod error;
pub(crate) mod growth;
pub(crate) mod member_names;
pub(crate) mod number_map;
pub(crate) mod options;
pub(crate) mod parallel;
pub(crate) mod stage;
pub(crate) mod type_cache;
