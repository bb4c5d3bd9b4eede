//! Security audit events and their hash chain.
