//! Requests and answers as JSON.

use elitea_policy::{PolicyError, document};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) type Answer<T = String> = Result<T, PolicyError>;

/// The error for an argument that a caller got wrong.
pub fn invalid_argument(message: impl Into<String>) -> PolicyError {
    PolicyError::new("INPUT_INVALID", message)
}

/// Reads a request. The error names the key at fault, and the key that a typo may have meant.
pub fn read<T: DeserializeOwned>(request: &str) -> Result<T, PolicyError> {
    let value: Value = serde_json::from_str(request)
        .map_err(|error| invalid_argument(format!("the arguments cannot be read: {error}")))?;
    typed(&value)
}

pub(crate) fn typed<T: DeserializeOwned>(request: &Value) -> Answer<T> {
    document::from_json(request).map_err(|error| invalid_argument(error.to_string()))
}

/// Most calls give no options, and then nothing is read.
pub(crate) fn options<T: DeserializeOwned + Default>(given: Option<&str>) -> Answer<T> {
    given.map_or_else(|| Ok(T::default()), read)
}

pub(crate) fn write(answer: impl Serialize) -> Answer {
    serde_json::to_string(&answer).map_err(|_| crate::panicked())
}

pub(crate) fn unknown_operation(name: &str) -> PolicyError {
    invalid_argument(format!("there is no operation `{}`", name.escape_debug()))
}

/// A table of operations. Each row gives a name, the keys of its request and its answer.
/// A key whose type is an `Option` may be left out.
macro_rules! operations {
    (
        $operation:expr, $request:expr;
        $($name:literal { $($key:ident: $type:ty),* $(,)? } => $answer:expr,)+
    ) => {
        match $operation {
            $($name => {
                #[derive(serde::Deserialize)]
                #[serde(deny_unknown_fields)]
                struct Request { $($key: $type),* }

                let Request { $($key),* } = $crate::read($request)?;
                $crate::wire::write($answer).map(Some)
            })+
            _ => Ok(None),
        }
    };
}
pub(crate) use operations;
