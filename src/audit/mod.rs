//! The two hash-chained logs.
