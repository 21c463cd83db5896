//! Requests about the home as a whole: backups, the hook, metrics.
