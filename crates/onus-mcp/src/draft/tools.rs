//! Reading a list of tools in MCP's form, OpenAI's or Anthropic's.

use onus_json::{Fault, Node};
use serde_json::Value;

pub(super) struct Tool<'a> {
    pub(super) name: &'a str,
    pub(super) schema: &'a Value,
    /// On its server's word.
    pub(super) is_read_only: bool,
}

/// The tools in an array, in an object's `tools`, or in a JSON-RPC reply. What is left out is added to `notes`.
pub(super) fn read<'a>(root: &Node<'a>, notes: &mut Vec<String>) -> Result<Vec<Tool<'a>>, Fault> {
    let holder = root.optional("result").unwrap_or_else(|| root.clone());
    if holder.optional("nextCursor").is_some_and(|cursor| cursor.value().is_string()) {
        notes.push(
            "This is one page of a longer list. Give the server's command or --url to read them all.".into(),
        );
    }
    let list = if holder.value().is_array() { holder } else { holder.required("tools")? };
    let mut tools = Vec::<Tool<'_>>::new();
    for item in list.items()? {
        let inner = ["function", "custom"].into_iter().find_map(|name| item.optional(name));
        let tool = inner.unwrap_or_else(|| item.clone());
        let kind = item.optional("type").and_then(|kind| kind.value().as_str());
        if let (None, Some(kind)) =
            (tool.optional("name"), kind.filter(|it| !["function", "custom"].contains(it)))
        {
            notes.push(format!("The tool of type {kind:?} has no name, and is left out."));
            continue;
        }
        let name = tool.required("name")?;
        let text = name.string()?;
        if text.trim().is_empty() || tools.iter().any(|earlier| earlier.name == text) {
            return Err(name.fault("each tool needs a name of its own"));
        }
        let schema =
            ["inputSchema", "input_schema", "parameters"].into_iter().find_map(|it| tool.optional(it));
        let says =
            |hint| tool.value().get("annotations").and_then(|it| it.get(hint)) == Some(&Value::Bool(true));
        tools.push(Tool {
            name: text,
            schema: schema.map_or(&Value::Null, |schema| schema.value()),
            is_read_only: says("readOnlyHint") && !says("destructiveHint"),
        });
    }
    if tools.is_empty() { Err(list.fault("there is no tool with a name here")) } else { Ok(tools) }
}
