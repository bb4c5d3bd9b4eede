//! How well an answer is tied to its sources.
