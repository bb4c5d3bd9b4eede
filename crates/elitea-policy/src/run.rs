//! One agent run, governed from start to finish.
