//! A conversation, in no provider's format.

use serde::{Deserialize, Serialize};

use crate::Money;
use crate::named::named_enum;
use crate::prices::Usage;
use crate::tools::ToolRef;

named_enum! {
    /// Who a message is from.
    pub enum Role {
        /// The agent's author.
        System = "system",
        /// The person. The current turn starts after their last message.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// A tool.
        Tool = "tool",
    }
}

/// One message of a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// Its text.
    #[serde(default)]
    pub content: String,
    /// The calls that an assistant message asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<RequestedCall>,
    /// The call that a tool message answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

impl Message {
    /// A message with only text.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self {
            role,
            content: content.into(),
            tool_calls: Vec::new(),
            tool_call_id: None,
        }
    }

    /// The result of a tool call.
    pub fn tool(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self {
            tool_call_id: Some(call_id.into()),
            ..Self::new(Role::Tool, content)
        }
    }
}

/// A tool call that a model asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestedCall {
    /// The model's id for the call.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
}

/// What a model answered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    /// The text.
    pub text: String,
    /// The calls that it asks for.
    pub tool_calls: Vec<RequestedCall>,
    /// The provider's token counts. Without them, they are estimated from the text.
    pub usage: Option<Usage>,
    /// What the call cost, if the host knows better than the policy's prices.
    pub cost: Option<Money>,
    /// Whether the provider stopped at the output token limit.
    pub truncated: bool,
}

impl Reply {
    /// The assistant message to add to the conversation.
    pub fn to_message(&self) -> Message {
        Message {
            tool_calls: self.tool_calls.clone(),
            ..Message::new(Role::Assistant, &self.text)
        }
    }
}

/// A tool that the model may be told about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfferedTool {
    /// A name under the policy's `toolkits`, or a toolkit type.
    pub toolkit: String,
    /// The toolkit's own name, when `toolkit` is its type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolkit_name: Option<String>,
    /// The tool's name.
    pub name: String,
}

impl OfferedTool {
    /// A tool with no toolkit name.
    pub fn new(toolkit: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            toolkit: toolkit.into(),
            toolkit_name: None,
            name: name.into(),
        }
    }

    pub(super) fn names(&self) -> ToolRef<'_> {
        ToolRef {
            toolkit_name: self.toolkit_name.as_deref(),
            ..ToolRef::new(&self.toolkit, &self.name)
        }
    }
}
