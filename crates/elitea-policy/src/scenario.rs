//! Policy tests written as data.
