//! Tool arguments and their digests.
