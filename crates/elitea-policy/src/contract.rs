//! Rules for the final answer of an agent or a pipeline node.
