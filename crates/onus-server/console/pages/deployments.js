import { get, path, send } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { repeat } from "../lib/repeat.js";
import { mayChange } from "../lib/roles.js";
import { ask, button, field } from "../widgets/controls.js";
import { badge, card, code, digest, empty, heading, hint, link, table, timeAgo } from "../widgets/display.js";

const REFRESH_MS = 5000;

/** @type {Page} */
export async function deploymentsPage({ session, signal }) {
  const [body, isAdmin] = [h("div", "stack wide"), mayChange(session)];
  const title = heading(
    "Deployments",
    "A frozen package seals a domain with its engine, so that it always decides the same way.",
  );

  async function refresh() {
    /** @type {[{ deployments: Deployment[] }, { frozen_packages: FrozenPackage[] }]} */
    const [{ deployments }, { frozen_packages: packages }] = await Promise.all([
      get("deployments", signal),
      get("frozen-packages", signal),
    ]);
    fill(
      body,
      card(
        "Deployed",
        deployments.length
          ? table(deployments, [
              ["Name", (it) => it.name, "lead"],
              ["Package", (it) => packages.find(({ id }) => id === it.frozen_domain_package_id)?.codename],
              ["State", (it) => stateOf(it, signal)],
              ["Runs", ({ url }) => (url ? code(url) : "On this server")],
              ["Since", (it) => timeAgo(it.created_at), "muted"],
              ["", (it) => isAdmin && button("Remove", () => remove(it)), "number"],
            ])
          : empty("Nothing is deployed", "Deploy a frozen package to decide through it."),
      ),
      card(
        "Frozen packages",
        packages.length
          ? table(packages, [
              ["Codename", (it) => it.codename, "lead"],
              [
                "Domain",
                (it) => [
                  it.domain_name ?? "A folder",
                  it.policy_version !== null && hint(`policy version ${it.policy_version}`),
                ],
              ],
              ["Identity", (it) => digest(it.substrate_identity), "muted"],
              ["Frozen", (it) => timeAgo(it.created_at), "muted"],
              ["", (it) => isAdmin && button("Deploy", () => deploy(it)), "number"],
            ])
          : empty("Nothing is frozen", ["Open a ", link("#/domains", "domain"), " and freeze it."]),
      ),
    );
  }

  /** @param {FrozenPackage} frozen */
  function deploy({ id, codename }) {
    const [name, url] = [h("input", { required: true, maxlength: 100 }), h("input", { type: "url" })];
    const advice = hint(
      "Where ",
      code("onus run"),
      " serves this package. With no URL, this server runs it.",
    );
    ask(`Deploy ${codename}`, [field("Name", name), field("URL", url), advice], "Deploy", async () => {
      await send("POST", "deployments", {
        name: name.value.trim(),
        frozen_domain_package_id: id,
        url: url.value || null,
      });
      await refresh();
    });
  }

  /** @param {Deployment} deployment */
  function remove({ id, name }) {
    ask(
      `Remove ${name}?`,
      h("p", "muted", "Calls to it fail from now on. Its package and its records stay."),
      "Remove",
      async () => {
        await send("DELETE", path`deployments/${id}`);
        await refresh();
      },
    );
  }

  await refresh();
  return [title, body];
}

/** It is asked, now and from time to time. @param {Deployment} deployment @param {AbortSignal} signal */
function stateOf({ id }, signal) {
  const [view, gone] = [h("div", {}, badge("plain", "Asking…")), new AbortController()];
  /** @param {{ fault: string | null }} health */
  const shown = ({ fault }) =>
    fault ? [badge("bad", "Down"), hint(capitalised(fault))] : badge("good", "In service");
  async function update() {
    const state = await get(path`deployments/${id}/health`, signal).then(shown, (error) => [
      badge("plain", "Unknown"),
      hint(error.message),
    ]);
    refill(view, state);
  }
  update();
  repeat(REFRESH_MS, AbortSignal.any([signal, gone.signal]), () =>
    view.isConnected ? update() : gone.abort(),
  );
  return view;
}
