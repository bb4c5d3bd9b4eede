//! Whether a pipeline can send or pay with no approval.
