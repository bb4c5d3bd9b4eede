//! JSON Schemas that run offline and in linear time.
