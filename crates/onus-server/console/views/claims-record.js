// A recorded claim check or action, which can be replayed and whose package can be saved.

import { download, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { prettyJson } from "../lib/notation.js";
import { mayDecide, mayRead } from "../lib/roles.js";
import { action, outlet, snippet } from "../widgets/controls.js";
import { card, code, hint, link, notice, outcomeBadge } from "../widgets/display.js";
import { icon } from "../widgets/icons.js";
import { comparisonView } from "./comparison.js";
import { judgementView, policyForMaps } from "./judgement.js";

/** @param {number} seq @param {ClaimsVerdict} verdict @param {Visit} visit @returns {Promise<Explanation>} */
export async function explainClaims(seq, verdict, visit) {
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
    /** @type {{ result: Judgement, evaluation: { replay: Comparison } }} */
    const now = await send("POST", path`records/${seq}/trial`);
    const [headline] = judgementView(now.result, request);
    const decisions =
      now.result.decision === result.decision
        ? ["The same decision: ", outcomeBadge(result.decision)]
        : ["It was ", outcomeBadge(result.decision), " and would be ", outcomeBadge(now.result.decision)];
    return card(
      "Replay",
      h("p", "row", decisions),
      headline,
      comparisonView(now.evaluation.replay),
      hint(
        "This is the whole decision, made on its domain or deployment as that is now. Nothing was recorded.",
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
      mayRead(session) && action([icon("replay"), "Replay"], output, replay),
      action([icon("export"), "Download package"], output, save),
    ],
    body: [
      output,
      request.replay_of &&
        notice("info", "This is a replay of an earlier text's claims. It decides no action."),
      judgementView(result, request, await policyForMaps(verdict, visit)),
    ],
    facts: [
      ["Domain", request.domain_name],
      ["Deployment", request.deployment_name],
      ["Policy", request.policy_version !== null && `version ${request.policy_version}`],
      ["Action", request.action && code(request.action)],
      [
        "Actor",
        request.actor && [
          code(request.actor),
          hint(request.actor_standing === "bound" ? "which its token was given" : "as the caller asserted"),
        ],
      ],
      ["Question", request.question && h("span", "text", request.question)],
      [
        "Text",
        [
          h("span", "text", request.text),
          !request.action &&
            mayDecide(session) &&
            h("p", {}, link(`#/check?record=${seq}`, "See its claims in place")),
        ],
      ],
      ["Facts", request.facts_input && h("code", "text", prettyJson(request.facts_input))],
    ],
  };
}
