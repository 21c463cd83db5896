//! Drives the browser.
