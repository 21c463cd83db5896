//! What the logs show, for the dashboard.
