//! `onus providers check` and `onus routes import`. `tests/stack/test_clouds.py` has the clouds.

use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::Answer,
        rig::{KEY, Rig},
        wire::*,
    },
    support::{Ran, Sandbox},
};

const CONFIG: &str = r#"
shared: &shared
  api_key: os.environ/AZURE_KEY
  api_version: 2024-10-21
model_list:
  - model_name: chat
    litellm_params: {model: gpt-4o, rpm: 60}
  - model_name: chat
    litellm_params: {<<: *shared, model: azure/prod, api_base: "https://eu.openai.azure.com/"}
    model_info: {base_model: azure/gpt-4o}
  - model_name: chat
    litellm_params: {<<: *shared, model: azure/prod-2, api_base: "https://eu.openai.azure.com/"}
  - model_name: team/claude
    litellm_params: {model: bedrock/us.anthropic.claude-x-v1:0, aws_region_name: us-west-2, aws_secret_access_key: written-out-secret}
  - model_name: own
    litellm_params: {model: hosted_vllm/org/m, api_base: "http://10.0.0.1/v1", api_key: written-out-key, input_cost_per_token: 0.00000015, output_cost_per_token: 6e-7}
  - model_name: "*"
    litellm_params: {model: "openai/*"}
  - model_name: pictures
    litellm_params: {model: openai/dall-e-3}
router_settings: {fallbacks: [{chat: [own]}]}
general_settings: {master_key: written-out-master}
"#;

const SECOND: &str = r#"
litellm_settings: {enable_azure_ad_token_refresh: true}
model_list:
  - model_name: bare
  - {model_name: chat, litellm_params: {model: azure/prod, api_base: "https://us.openai.azure.com/"}}
  - {model_name: west, litellm_params: {model: bedrock/us-west-2/anthropic.m}, model_info: {max_output_tokens: 64000}}
  - {model_name: near, litellm_params: {model: openai/gpt-4o, api_base: "https://near.example/v1"}}
"#;

fn prices() -> Value {
    let chat = |price: f64, vendor: &str| json!({"input_cost_per_token": price, "output_cost_per_token": 1e-5, "litellm_provider": vendor, "mode": "chat", "max_input_tokens": 128_000, "supports_function_calling": true});
    json!({"gpt-4o": chat(2.5e-6, "openai"), "azure/gpt-4o": chat(2.75e-6, "azure"), "prod-2": chat(1.0, "openai"), "dall-e-3": {"mode": "image_generation", "litellm_provider": "openai"}})
}

#[test]
fn a_litellm_proxy_is_imported_with_no_secret_and_what_is_left_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("config.yaml", format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")));
    sandbox.write("prices.json", prices().to_string());
    let (before, import) =
        (sandbox.read(".onus/onus.toml"), "routes import config.yaml --prices prices.json");
    let dry = sandbox.run(&format!("{import} --dry-run")).exits(0).stdout;
    assert_eq!(sandbox.read(".onus/onus.toml"), before);

    let imported = sandbox.run(&format!("{import} --json")).exits(0).json();
    assert_eq!(
        imported["routes"],
        json!(["openai/chat", "azure/chat", "azure-2/chat", "bedrock/team-claude", "hosted_vllm/own"])
    );
    let (settings, left) = (sandbox.read(".onus/onus.toml"), imported["not_carried"].to_string());
    assert!(
        settings.starts_with(before.trim_end())
            && ![&settings, &left, &dry].iter().any(|it| it.contains("written-out"))
    );
    for part in [
        "price_in = 2.75\n",
        "price_in = 0.15\n",
        "api_version = \"2024-10-21\"",
        "model = \"org/m\"",
        "api_key_env = \"AZURE_KEY\"",
    ] {
        assert!(settings.contains(part) && dry.contains(part), "{part} in {settings}");
    }
    for part in [
        "rpm",
        "no price",
        "AWS_SECRET_ACCESS_KEY",
        "HOSTED_VLLM_API_KEY_4",
        "wildcard",
        "image_generation",
        "fallbacks",
        "master_key",
    ] {
        assert!(left.contains(part), "{part} in {left}");
    }
    assert_eq!(sandbox.run("route --json").exits(0).json()["ranked"][0]["provider"], "hosted_vllm");

    assert_eq!(sandbox.run(&format!("{import} --json")).exits(1).json()["routes"], json!([]));
    sandbox.write("config.yaml", SECOND);
    let second = sandbox.run(&format!("{import} --dry-run --json")).exits(0).json();
    assert_eq!(second["routes"], json!(["azure-3/chat", "bedrock-2/west", "openai-2/near"]));
    let (toml, left) = (second["toml"].as_str().unwrap(), second["not_carried"].to_string());
    assert!(!toml.contains("api_key_env") && toml.contains("region = \"us-west-2\""), "{toml}");
    assert!(toml.contains("model = \"anthropic.m\"") && !toml.contains("max_output"), "{toml}");
    assert!(left.contains("litellm_params") && left.contains("if OPENAI_API_KEY is meant"), "{left}");

    sandbox.write("config.yaml", "model_list:\n  - model_name: [\n");
    sandbox.run(import).fails_saying(&["config.yaml", "line 3"]);
    assert_eq!(sandbox.read(".onus/onus.toml"), settings);
}

#[test]
fn each_route_is_tried_and_what_is_wrong_is_said_without_a_secret() {
    let rig = Rig::new();
    let check = |arguments: &str, key: &str| {
        Ran::from(
            rig.sandbox
                .command(&format!("providers check {arguments}"))
                .env("PROVIDER_KEY", key)
                .output()
                .unwrap(),
        )
    };
    rig.providers.script("beta", [message("OK"), error(401, "authentication_error", KEY)]);
    rig.providers.script("alpha", [error(404, "not_found_error", &format!("no model for {KEY}"))]);
    rig.providers.script("gamma", [Answer::new(200, "text/html").then("<html>")]);
    assert!(check("beta/small", KEY).exits(0).stdout.contains("ok, "));

    let found = check("--json", KEY).exits(1);
    let reasons: Vec<_> = found.json()["routes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["route"], it["reason"]]))
        .collect();
    assert_eq!(
        json!(reasons),
        json!([
            ["alpha/small", "model_unavailable"],
            ["alpha/small", "model_unavailable"],
            ["beta/small", "auth_error"],
            ["gamma/large", "bad_response"]
        ])
    );
    assert!(found.stdout.contains("alpha-1") && !found.stdout.contains(KEY));
    assert!(check("beta", "").exits(1).stdout.contains("the variable that api_key_env names is not set"));
    check("bta", KEY).fails_saying(&["did you mean \"beta\""]);
    assert_eq!(rig.payloads("verdict").len(), 0);
}

#[test]
fn headers_and_query_parameters_come_from_the_environment_and_reach_no_reply() {
    let mut rig = Rig::new();
    let added = "headers_env = { X-Tenant = \"PROVIDER_KEY\" }, query_env = { code = \"PROVIDER_KEY\" }";
    rig.sandbox.replace_in(".onus/onus.toml", "tier = \"partner\"", added);
    rig.restart();
    rig.providers.script("gamma", [error(400, "invalid_request_error", &format!("{KEY} may not"))]);
    let refused = rig.chat(json!({"model": "large"}));
    let seen = rig.providers.last("gamma");
    assert_eq!(
        (&*seen.headers["x-tenant"], seen.path),
        (KEY, format!("/gamma/v1/chat/completions?code={KEY}"))
    );
    assert!(
        refused.status == 400
            && !refused.text().contains(KEY)
            && !rig.sandbox.holds(".", &format!("{KEY} may"))
    );

    rig.sandbox.replace_in(".onus/onus.toml", "X-Tenant", "Content-Length");
    rig.sandbox
        .run("providers check")
        .fails_saying(&["providers.gamma.headers_env", "sets this header itself"]);
}
