//! The operators' web pages and API.
