// A recorded claim check or action, which can be replayed and whose package can be saved.

import { download, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { prettyJson } from "../lib/notation.js";
import { mayDecide } from "../lib/roles.js";
import { action, outlet, snippet } from "../widgets/controls.js";
import { card, code, hint } from "../widgets/display.js";
import { icon } from "../widgets/icons.js";
import { comparisonView } from "./comparison.js";
import { judgementView, policyForMaps } from "./judgement.js";

/** @param {ClaimsVerdict} verdict @param {Visit} visit @returns {Promise<Explanation>} */
export async function explainClaims(verdict, visit) {
  const [
    {
      request,
      result,
      package: { id },
    },
    { session },
  ] = [verdict, visit];
  const [output, packagePath] = [outlet(), path`evidence-packages/${id}`];
  const replay = async () => {
    /** @type {{ evaluation: { replay: Comparison } }} */
    const { evaluation } = await send("POST", `${packagePath}/replay`, {});
    return card(
      "Replay",
      comparisonView(evaluation.replay),
      hint(
        "The claims were checked on the domain as it is now, and that is recorded. Authority and computed facts are replayed by ",
        code("onus audit"),
        ".",
      ),
    );
  };
  const save = async () => {
    const name = `evidence-${id}.json`;
    await download(packagePath, name);
    return card("Check the package offline", snippet(`onus-verify --package ${name} --keys public`));
  };
  return {
    actions: [
      mayDecide(session) && action([icon("replay"), "Replay"], output, replay),
      action([icon("export"), "Download package"], output, save),
    ],
    body: [output, judgementView(result, request, await policyForMaps(verdict, visit))],
    facts: [
      ["Domain", request.domain_name],
      ["Deployment", request.deployment_name],
      ["Policy", request.policy_version !== null && `version ${request.policy_version}`],
      ["Action", request.action && code(request.action)],
      ["Actor", request.actor && [code(request.actor), hint("as the caller asserted")]],
      ["Text", h("span", "text", request.text)],
      ["Facts", request.facts_input && h("code", "text", prettyJson(request.facts_input))],
    ],
  };
}
