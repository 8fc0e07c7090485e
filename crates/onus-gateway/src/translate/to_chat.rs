//! Anthropic's request as OpenAI's chat request.

use serde_json::{Map, Value, json};

use super::{Dropped, Source, Untranslatable, object, typed, unless_empty};
use crate::opaque::{CHAT_MEMBERS, Carrier};

const BLOCKS: &str = "messages[].content[].";

pub(super) fn request(
    source: &mut Source,
    limit_member: &str,
    dropped: &mut Dropped,
) -> Result<Map<String, Value>, Untranslatable> {
    let mut messages = Vec::new();
    turn("system", source.parts("system", "system[].")?, &mut messages, dropped)?;
    for mut message in source.list("messages", "messages[].")? {
        turn(&message.text("role")?, message.parts("content", BLOCKS)?, &mut messages, dropped)?;
        message.finish(dropped);
    }
    let tools = source.list("tools", "tools[].")?.into_iter().map(|it| tool(it, dropped));
    let tools = unless_empty(tools.collect::<Result<_, _>>()?);
    let choice = tools.as_ref().and_then(|_| source.take("tool_choice")).map(tool_choice);
    let (choice, parallel) = choice.transpose()?.unzip();
    let mut metadata = nested(source, "metadata", "metadata.")?;
    let mut output = nested(source, "output_config", "output_config.")?;
    let schema = output.take("format").or(source.take("output_format")).map(|format| {
        let described = json!({"name": "reply", "schema": format.get("schema"), "strict": true});
        typed("json_schema", [("json_schema", Some(described))])
    });
    let translated = object([
        ("messages", Some(messages.into())),
        (limit_member, source.take("max_tokens")),
        ("tools", tools),
        ("tool_choice", choice),
        ("parallel_tool_calls", parallel.flatten()),
        ("response_format", schema),
        ("temperature", source.take("temperature")),
        ("top_p", source.take("top_p")),
        ("stop", source.take("stop_sequences")),
        ("user", metadata.take("user_id")),
        ("stream", source.take("stream")),
    ]);
    metadata.finish(dropped);
    output.finish(dropped);
    Ok(translated)
}

fn nested(source: &mut Source, name: &str, path: &'static str) -> Result<Source, Untranslatable> {
    Source::new(source.take(name).unwrap_or_else(|| json!({})), path)
}

/// Adds a message for each tool result, since those must follow their calls, and then one for the rest.
fn turn(
    role: &str,
    blocks: Vec<Source>,
    messages: &mut Vec<Value>,
    dropped: &mut Dropped,
) -> Result<(), Untranslatable> {
    let (mut parts, mut calls, mut state) = (Vec::new(), Vec::new(), Carrier::default());
    for mut block in blocks {
        match &*block.text("type")? {
            "tool_use" => {
                let arguments = block.take("input").unwrap_or_else(|| json!({})).to_string();
                let function = json!({"name": block.text("name")?, "arguments": arguments});
                calls.push((block.text("id")?, function));
            }
            "tool_result" => messages.push(tool_result(&mut block, &mut parts, dropped)?),
            kind @ ("thinking" | "redacted_thinking") => {
                match Carrier::within(&block.members.into()) {
                    Some(carrier) => state = carrier,
                    None => dropped.add(BLOCKS, kind),
                }
                continue;
            }
            kind => parts.push(part(kind, &mut block)?),
        }
        block.finish(dropped);
    }
    if !parts.is_empty() || !calls.is_empty() {
        let content = if parts.is_empty() { Value::Null } else { content(parts) };
        let calls = calls.into_iter().map(|(id, function)| {
            let extra = state.calls.remove(&id);
            typed(
                "function",
                [("id", Some(id.into())), ("function", Some(function)), ("extra_content", extra)],
            )
        });
        let calls = unless_empty(calls.collect());
        let mut message =
            object([("role", Some(role.into())), ("content", Some(content)), ("tool_calls", calls)]);
        message.extend(state.message.into_iter().filter(|(name, _)| CHAT_MEMBERS.contains(&name.as_str())));
        messages.push(message.into());
    }
    Ok(())
}

/// A tool's message holds only text, so its images go into `rest`, the user's message after it.
fn tool_result(
    result: &mut Source,
    rest: &mut Vec<Value>,
    dropped: &mut Dropped,
) -> Result<Value, Untranslatable> {
    let mut texts = Vec::new();
    for mut block in result.parts("content", "messages[].content[].content[].")? {
        let kind = block.text("type")?;
        if kind == "text" { &mut texts } else { &mut *rest }.push(part(&kind, &mut block)?);
        block.finish(dropped);
    }
    if result.take("is_error").is_some_and(|flag| flag == true) {
        dropped.add(BLOCKS, "is_error");
    }
    let id = result.text("tool_use_id")?.into();
    Ok(object([("role", Some("tool".into())), ("tool_call_id", Some(id)), ("content", Some(content(texts)))])
        .into())
}

fn part(kind: &str, block: &mut Source) -> Result<Value, Untranslatable> {
    let text = |text: String| typed("text", [("text", Some(text.into()))]);
    if kind == "text" {
        return block.text("text").map(text);
    }
    if !matches!(kind, "image" | "document") {
        return Err(block.no_counterpart("type", kind));
    }
    let mut source = block.object("source", "messages[].content[].source.")?;
    let url = match (kind, &*source.text("type")?) {
        ("document", "text") => return source.text("data").map(text),
        (_, "base64") => format!("data:{};base64,{}", source.text("media_type")?, source.text("data")?),
        ("image", "url") => source.text("url")?,
        (_, other) => return Err(source.no_counterpart("type", other)),
    };
    Ok(if kind == "image" {
        typed("image_url", [("image_url", Some(object([("url", Some(url.into()))]).into()))])
    } else {
        let name = block.take("title").unwrap_or_else(|| json!("document.pdf"));
        typed(
            "file",
            [("file", Some(object([("filename", Some(name)), ("file_data", Some(url.into()))]).into()))],
        )
    })
}

/// Text alone becomes a string, which every compatible server takes.
fn content(parts: Vec<Value>) -> Value {
    let texts: Option<Vec<_>> = parts.iter().map(|part| part.get("text")?.as_str()).collect();
    texts.map(|texts| texts.join("\n\n").into()).unwrap_or_else(|| parts.into())
}

/// A tool of any other type is run by Anthropic itself.
fn tool(mut tool: Source, dropped: &mut Dropped) -> Result<Value, Untranslatable> {
    if let Some(kind) = tool.take("type").filter(|kind| kind != "custom") {
        return Err(tool.no_counterpart("type", kind.as_str().unwrap_or_default()));
    }
    let function = object([
        ("name", Some(tool.text("name")?.into())),
        ("description", tool.take("description")),
        ("parameters", tool.take("input_schema")),
        ("strict", tool.take("strict")),
    ]);
    tool.finish(dropped);
    Ok(typed("function", [("function", Some(function.into()))]))
}

/// `tool_choice` and `parallel_tool_calls`.
fn tool_choice(choice: Value) -> Result<(Value, Option<Value>), Untranslatable> {
    let mut choice = Source::new(choice, "tool_choice.")?;
    let translated = match &*choice.text("type")? {
        kind @ ("auto" | "none") => json!(kind),
        "any" => json!("required"),
        "tool" => json!({"type": "function", "function": {"name": choice.text("name")?}}),
        other => return Err(choice.no_counterpart("type", other)),
    };
    Ok((translated, choice.take("disable_parallel_tool_use").filter(|it| it == true).map(|_| json!(false))))
}
