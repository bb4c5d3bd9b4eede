//! YAML and JSON files as trees that remember where each value stands.
