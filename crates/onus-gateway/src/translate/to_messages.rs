//! OpenAI's chat request as Anthropic's.

use onus_records::Adaptation;
use serde_json::{Map, Value, json};

use super::{Dropped, Source, Untranslatable, object, typed, unless_empty};
use crate::opaque::Carrier;

/// Anthropic can hold a reply to a schema, but has no switch for JSON of any shape.
const JSON_INSTRUCTION: &str = "Reply with one JSON object and nothing else.";

pub(super) fn request(
    source: &mut Source,
    dropped: &mut Dropped,
) -> Result<Map<String, Value>, Untranslatable> {
    if source.take("n").is_some_and(|completions| completions != 1) {
        return Err(source.refuse("n", "the route's dialect gives one completion"));
    }
    if let Some(name) = ["functions", "audio"].into_iter().find(|name| source.take(name).is_some()) {
        return Err(source.refuse(name, "this has no counterpart in the route's dialect"));
    }
    source.take("stream_options");
    let (mut system, messages) = conversation(source.list("messages", "messages[].")?, dropped)?;
    let format = source.take("response_format").map(|format| output_config(format, &mut system, dropped));
    let tools = source.list("tools", "tools[].")?.into_iter().map(|it| tool(it, dropped));
    let tools = unless_empty(tools.collect::<Result<_, _>>()?);
    let temperature = source.take("temperature").map(|asked| match asked.as_f64() {
        Some(hot) if hot > 1.0 => {
            dropped.add("", "temperature above 1");
            dropped.adapted.insert(Adaptation::TemperatureCapped);
            json!(1)
        }
        _ => asked,
    });
    Ok(object([
        ("max_tokens", source.take("max_completion_tokens").or(source.take("max_tokens"))),
        ("system", unless_empty(system)),
        ("messages", Some(messages)),
        ("tool_choice", if tools.is_some() { tool_choice(source)? } else { None }),
        ("tools", tools),
        ("output_config", format.transpose()?.flatten()),
        ("temperature", temperature),
        ("top_p", source.take("top_p")),
        ("top_k", source.take("top_k")),
        ("thinking", source.take("thinking")),
        (
            "stop_sequences",
            source.take("stop").map(|stop| if stop.is_array() { stop } else { json!([stop]) }),
        ),
        ("metadata", source.take("user").map(|user| json!({"user_id": user}))),
        ("stream", source.take("stream")),
    ]))
}

/// The system blocks, and turns in which neighbours of one role are joined.
fn conversation(messages: Vec<Source>, dropped: &mut Dropped) -> Result<(Vec<Value>, Value), Untranslatable> {
    let (mut system, mut turns) = (Vec::new(), Vec::<(&str, Vec<Value>)>::new());
    for mut message in messages {
        let mut blocks = Vec::new();
        for part in message.parts("content", "messages[].content[].")? {
            blocks.extend(block(part, dropped)?);
        }
        let role = match &*message.text("role")? {
            "system" | "developer" => {
                system.append(&mut blocks);
                "user"
            }
            "user" => "user",
            "assistant" => {
                if let Some(carrier) = message.members.get("extra_content").and_then(Carrier::within) {
                    // The client could have written any block there.
                    let thinking = carrier.blocks.into_iter().map(Value::from).filter(|block| {
                        block
                            .get("type")
                            .is_some_and(|kind| kind == "thinking" || kind == "redacted_thinking")
                    });
                    blocks.splice(..0, thinking);
                    _ = (message.take("extra_content"), message.take("reasoning_content"));
                }
                for call in message.list("tool_calls", "messages[].tool_calls[].")? {
                    blocks.push(tool_use(call, dropped)?);
                }
                "assistant"
            }
            "tool" => {
                let id = Some(tool_id(&message.text("tool_call_id")?));
                blocks = vec![typed("tool_result", [("tool_use_id", id), ("content", unless_empty(blocks))])];
                "user"
            }
            other => return Err(message.no_counterpart("role", other)),
        };
        message.finish(dropped);
        match turns.last_mut() {
            Some((last, joined)) if *last == role => joined.append(&mut blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    let turn = |(role, blocks): (&str, Vec<Value>)| {
        object([("role", Some(role.into())), ("content", Some(blocks.into()))])
    };
    Ok((system, turns.into_iter().map(turn).collect()))
}

/// Anthropic refuses a text block that is empty, or only white space.
fn block(mut part: Source, dropped: &mut Dropped) -> Result<Option<Value>, Untranslatable> {
    let (kind, member, value) = match &*part.text("type")? {
        kind @ ("text" | "refusal") => ("text", "text", Value::from(part.text(kind)?)),
        "image_url" => {
            let mut image = part.object("image_url", "messages[].content[].image_url.")?;
            let url = image.text("url")?;
            image.finish(dropped);
            ("image", "source", inline(&url).unwrap_or_else(|| json!({"type": "url", "url": url})))
        }
        "file" => {
            let mut file = part.object("file", "messages[].content[].file.")?;
            let data = inline(&file.text("file_data")?)
                .ok_or_else(|| file.refuse("file_data", "expected a data URL"))?;
            file.finish(dropped);
            ("document", "source", data)
        }
        other => return Err(part.no_counterpart("type", other)),
    };
    let cache_control = part.take("cache_control");
    part.finish(dropped);
    Ok(value
        .as_str()
        .is_none_or(|text| !text.trim().is_empty())
        .then(|| typed(kind, [(member, Some(value)), ("cache_control", cache_control)])))
}

fn inline(url: &str) -> Option<Value> {
    let (media_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
    Some(json!({"type": "base64", "media_type": media_type.split(';').next(), "data": data}))
}

fn tool_use(mut call: Source, dropped: &mut Dropped) -> Result<Value, Untranslatable> {
    let mut function = call.object("function", "messages[].tool_calls[].function.")?;
    let input = match function.text("arguments")?.trim() {
        "" => Map::new(),
        text => {
            serde_json::from_str(text).map_err(|_| function.refuse("arguments", "expected a JSON object"))?
        }
    };
    let (id, name) = (tool_id(&call.text("id")?), function.text("name")?.into());
    _ = (call.take("type"), call.take("index"));
    call.finish(dropped);
    Ok(typed("tool_use", [("id", Some(id)), ("name", Some(name)), ("input", Some(input.into()))]))
}

/// Anthropic takes only letters, digits, `_` and `-`, and other providers' ids hold more.
fn tool_id(id: &str) -> Value {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_").into()
}

fn tool(mut tool: Source, dropped: &mut Dropped) -> Result<Value, Untranslatable> {
    match &*tool.text("type")? {
        "function" => {}
        other => return Err(tool.no_counterpart("type", other)),
    }
    let mut function = tool.object("function", "tools[].function.")?;
    let schema = function.take("parameters").filter(|schema| *schema != json!({}));
    let translated = object([
        ("name", Some(function.text("name")?.into())),
        ("description", function.take("description")),
        ("input_schema", Some(schema.unwrap_or_else(|| json!({"type": "object", "properties": {}})))),
        ("strict", function.take("strict")),
        ("cache_control", tool.take("cache_control")),
    ]);
    function.finish(dropped);
    tool.finish(dropped);
    Ok(translated.into())
}

fn tool_choice(source: &mut Source) -> Result<Option<Value>, Untranslatable> {
    let one_at_a_time = source.take("parallel_tool_calls").filter(|it| it == false).map(|_| json!(true));
    let Some(choice) = source.take("tool_choice").or(one_at_a_time.as_ref().map(|_| json!("auto"))) else {
        return Ok(None);
    };
    let name = choice.pointer("/function/name").cloned();
    let kind = match choice.as_str() {
        Some("none") => return Ok(Some(json!({"type": "none"}))),
        Some("auto") => "auto",
        Some("required") => "any",
        None if name.is_some() => "tool",
        _ => return Err(source.no_counterpart("tool_choice", &choice.to_string())),
    };
    Ok(Some(typed(kind, [("name", name), ("disable_parallel_tool_use", one_at_a_time)])))
}

fn output_config(
    format: Value,
    system: &mut Vec<Value>,
    dropped: &mut Dropped,
) -> Result<Option<Value>, Untranslatable> {
    let mut format = Source::new(format, "response_format.")?;
    match &*format.text("type")? {
        "text" => Ok(None),
        "json_object" => {
            system.push(json!({"type": "text", "text": JSON_INSTRUCTION}));
            dropped.add("", "response_format");
            dropped.adapted.insert(Adaptation::JsonInstructed);
            Ok(None)
        }
        "json_schema" => {
            let mut described = format.object("json_schema", "response_format.json_schema.")?;
            let format = typed("json_schema", [("schema", described.take("schema"))]);
            _ = (described.take("name"), described.take("strict"));
            described.finish(dropped);
            Ok(Some(json!({"format": format})))
        }
        other => Err(format.no_counterpart("type", other)),
    }
}
