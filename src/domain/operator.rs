//! What operators ask for, and the approvals that cover it.
