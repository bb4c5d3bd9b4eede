//! Rate limits per agent, user and project.
