//! Messages and replies, read from the caller's own objects.

use elitea_policy_ffi::{Data, Shape, invalid_argument};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::convert::text;
use crate::error::{Error, Result};

/// Strings, dicts and lists are read here. `_conversation.py` opens any other value.
pub(crate) struct Object<'py>(pub(crate) Bound<'py, PyAny>);

impl<'py> Object<'py> {
    fn members(dict: &Bound<'py, PyDict>) -> Result<Vec<(String, Self)>> {
        let member = |(key, value): (Bound<'py, PyAny>, _)| match key.extract() {
            Ok(key) => Ok((key, Self(value))),
            Err(_) => Err(invalid_argument("the keys of a message must be text").into()),
        };
        dict.iter().map(member).collect()
    }
}

impl Data for Object<'_> {
    type Error = Error;

    fn shape(&self) -> Result<Shape<'_, Self>> {
        static MEMBERS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let value = &self.0;
        Ok(if let Ok(string) = value.cast::<PyString>() {
            Shape::Text(text(string)?)
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            Shape::Object(Self::members(dict)?)
        } else if value.is_none() {
            Shape::Nothing
        } else if let Ok(list) = value.cast::<PyList>() {
            Shape::List(list.iter().map(Self).collect())
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            Shape::List(tuple.iter().map(Self).collect())
        } else {
            let open = MEMBERS.import(value.py(), "elitea_policy._conversation", "members")?;
            match open.call1((value,))?.cast() {
                Ok(dict) => Shape::Object(Self::members(dict)?),
                Err(_) => Shape::Other,
            }
        })
    }

    fn member(&self, key: &str) -> Result<Option<Self>> {
        static FIELD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let member = if let Ok(dict) = self.0.cast_exact::<PyDict>() {
            dict.get_item(key)?
        } else {
            let field = FIELD.import(self.0.py(), "elitea_policy._conversation", "field")?;
            Some(field.call1((&self.0, key))?)
        };
        Ok(member.filter(|member| !member.is_none()).map(Self))
    }

    fn arguments(&self) -> Result<String> {
        static TO_TEXT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let to_text = TO_TEXT.import(self.0.py(), "elitea_policy._arguments", "to_text")?;
        Ok(to_text.call1((&self.0,))?.extract()?)
    }

    fn text(&self) -> Result<Option<std::borrow::Cow<'_, str>>> {
        Ok(self.0.cast().ok().map(text).transpose()?)
    }
}
