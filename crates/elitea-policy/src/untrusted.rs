//! The envelope that marks tool results as data.
