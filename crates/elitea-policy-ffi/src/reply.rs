//! A model's reply in the engine's shape or OpenAI's. Only its text and its calls go on.

use elitea_policy::run::{Reply, RequestedCall};
use serde::Serialize;
use serde_json::{Value, json};

use crate::data::{Data, Shape};
use crate::invalid_argument;
use crate::wire::options;

/// A reply for the engine, and the path of each call's arguments in the host's.
#[derive(Debug)]
pub struct HostReply {
    pub(crate) reply: Reply,
    pub(crate) paths: Vec<Value>,
}

/// A call of a reply, as the output guardrails left it.
#[derive(Debug, Serialize)]
pub struct CheckedCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// The keys and indexes that lead to the host's own arguments.
    pub(crate) path: Value,
    /// Their new text, if they changed.
    pub(crate) masked: Option<String>,
}

impl HostReply {
    /// Reads a reply or its bare text. `more` may hold its `usage`, `cost` and `truncated`.
    ///
    /// # Errors
    /// `INPUT_INVALID`, also where a call would be lost.
    pub fn read<D: Data>(given: &D, more: Option<&str>) -> Result<Self, D::Error> {
        let mut read = Self {
            reply: options(more)?,
            paths: Vec::new(),
        };
        if let Some(text) = given.text()? {
            read.reply.text = text.into_owned();
            return Ok(read);
        }
        let texts = ["text", "content", "refusal"].map(|key| given.member(key).transpose());
        let text = texts.into_iter().flatten().next().transpose()?;
        if let Some(text) = &text {
            let blocks = || invalid_argument("a reply's text is a string, with no calls in it");
            read.reply.text = text.text()?.ok_or_else(blocks)?.into_owned();
        }
        let mut has_calls = false;
        for key in ["tool_calls", "toolCalls"] {
            if let Some(calls) = given.member(key)? {
                has_calls = true;
                read.add_calls(key, &calls)?;
            }
        }
        if given.member("function_call")?.is_some() {
            let problem = "a reply's calls go in `tool_calls`, not in `function_call`";
            return Err(invalid_argument(problem).into());
        }
        if text.is_none() && !has_calls {
            return Err(invalid_argument("a reply has `text`, tool calls or both").into());
        }
        Ok(read)
    }

    /// The size of its texts.
    pub fn bytes(&self) -> usize {
        let calls = self.reply.tool_calls.iter();
        self.reply.text.len() + calls.map(|call| call.arguments.len()).sum::<usize>()
    }

    fn add_calls<D: Data>(&mut self, key: &str, calls: &D) -> Result<(), D::Error> {
        let Shape::List(calls) = calls.shape()? else {
            return Err(invalid_argument(format!("`{key}` must be a list")).into());
        };
        for (index, call) in calls.iter().enumerate() {
            let incomplete = || {
                let problem = "a call has an `id`, a `name` and `arguments`";
                invalid_argument(format!("{key}[{index}]: {problem}"))
            };
            let label = |of: &D, key| -> Result<String, D::Error> {
                let label = of.member(key)?.ok_or_else(incomplete)?;
                Ok(label.text()?.ok_or_else(incomplete)?.into_owned())
            };
            let nested = call.member("function")?;
            let function = nested.as_ref().unwrap_or(call);
            let arguments = function.member("arguments")?.ok_or_else(incomplete)?;
            self.reply.tool_calls.push(RequestedCall {
                id: label(call, "id")?,
                name: label(function, "name")?,
                arguments: arguments.arguments()?,
            });
            self.paths.push(match nested {
                Some(_) => json!([key, index, "function", "arguments"]),
                None => json!([key, index, "arguments"]),
            });
        }
        Ok(())
    }
}
