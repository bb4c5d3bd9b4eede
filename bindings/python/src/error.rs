//! Refusals as Python exceptions.

use elitea_policy::PolicyError;
use elitea_policy::arguments::{JsonError, JsonFault};
use pyo3::prelude::*;

use crate::convert::record;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Lets `?` carry both the engine's refusals and Python's own exceptions.
pub(crate) enum Error {
    Refused(PolicyError),
    Python(Box<PyErr>),
}

impl From<PolicyError> for Error {
    fn from(refusal: PolicyError) -> Self {
        Self::Refused(refusal)
    }
}

impl From<JsonError> for Error {
    fn from(error: JsonError) -> Self {
        Self::Refused(error.into())
    }
}

impl From<JsonFault> for Error {
    fn from(fault: JsonFault) -> Self {
        JsonError::from(fault).into()
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Python(Box::new(error))
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Python(error) => *error,
            Error::Refused(refusal) => Python::attach(|py| {
                record(py, "PolicyError", &refusal).map_or_else(|error| error, Self::from_value)
            }),
        }
    }
}
