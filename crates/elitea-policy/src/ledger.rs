//! The record of every approval.
