// The frame around every page, and the choice of page by the address's fragment.

import { Refusal } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { capitalised } from "./lib/format.js";
import { mayDecide, mayRead, maySeeDecisions, maySeeReviews } from "./lib/roles.js";
import { accessPage } from "./pages/access.js";
import { checkPage } from "./pages/check.js";
import { decisionsPage } from "./pages/decisions.js";
import { deploymentsPage } from "./pages/deployments.js";
import { domainPage } from "./pages/domain.js";
import { domainsPage } from "./pages/domains.js";
import { exportPage } from "./pages/export.js";
import { overviewPage } from "./pages/overview.js";
import { policiesPage } from "./pages/policies.js";
import { recordPage } from "./pages/record.js";
import { reviewPage } from "./pages/review.js";
import { reviewsPage } from "./pages/reviews.js";
import { routesPage } from "./pages/routes.js";
import { button } from "./widgets/controls.js";
import { failure, heading, link } from "./widgets/display.js";
import { icon } from "./widgets/icons.js";

/** @type {{ name: import("./widgets/icons.js").IconName, page: Page, detail?: Page, isFor?: typeof mayRead }[]} */
const SECTIONS = [
  { name: "overview", page: overviewPage },
  { name: "decisions", page: decisionsPage, detail: recordPage, isFor: maySeeDecisions },
  { name: "check", page: checkPage, isFor: mayDecide },
  { name: "reviews", page: reviewsPage, detail: reviewPage, isFor: maySeeReviews },
  { name: "policies", page: policiesPage, detail: policiesPage },
  { name: "domains", page: domainsPage, detail: domainPage },
  { name: "deployments", page: deploymentsPage },
  { name: "routes", page: routesPage },
  { name: "access", page: accessPage },
  { name: "export", page: exportPage },
];

/**
 * Takes over the document, until the function that it gives is called.
 * @param {Session} session
 * @param {() => void} signOut
 */
export function openShell(session, signOut) {
  const offered = SECTIONS.filter(({ isFor = mayRead }) => isFor(session));
  const links = offered.map(({ name }) => link(`#/${name}`, icon(name), capitalised(name)));
  const main = h("main", { onclick: notePlace }, heading("Loading…", null));
  const focusTitle = () => main.querySelector("h1")?.focus({ preventScroll: true });
  let visit = new AbortController();

  async function show() {
    visit.abort();
    const { signal } = (visit = new AbortController());
    const [, address, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
    const [name, ...parts] = (address || offered[0].name).split("/");
    links.forEach((each, index) => (each.ariaCurrent = offered[index].name === name ? "page" : null));
    main.ariaBusy = "true";
    const content = await open(name, parts, { session, query: new URLSearchParams(query), signal }).catch(
      (error) => [
        heading(
          error instanceof Refusal && error.status === 404 ? "Not found" : "This page cannot be shown",
          null,
        ),
        failure(error),
        h("div", "row", button("Try again", show), link("#/", "Go to the start")),
      ],
    );
    if (signal.aborted) return;
    fill(main, content).ariaBusy = null;
    document.title = `${main.querySelector("h1")?.textContent} · Onus`;
    const { top = 0, href } = history.state ?? {};
    const followed = [...main.querySelectorAll("a")].find((it) => it.href === href);
    (followed ?? main.querySelector("h1"))?.focus({ preventScroll: true });
    scrollTo(0, top);
  }

  const { token, instance_id, version } = session;
  const brand = h(
    "div",
    "brand",
    h("img", { src: "console/icon.svg", alt: "" }),
    h(
      "div",
      {},
      h("strong", { title: `Onus ${version}` }, "Onus"),
      h("small", { title: instance_id }, instance_id),
    ),
  );
  const account = h(
    "div",
    "account",
    h("div", {}, h("strong", { title: token.name }, token.name), h("small", {}, capitalised(token.role))),
    button("Sign out", signOut),
  );
  const sidebar = h("aside", "sidebar", brand, h("nav", { "aria-label": "Sections" }, links), account);
  fill(document.body, button("Skip to the page", focusTitle, "skip"), h("div", "shell", sidebar, main));
  history.scrollRestoration = "manual";
  addEventListener("hashchange", show);
  show();
  return () => {
    visit.abort();
    removeEventListener("hashchange", show);
  };
}

/** So that Back returns to the link that was followed. @param {Event} event */
function notePlace({ target }) {
  const href = target instanceof Element && target.closest("a")?.href;
  if (href) history.replaceState({ top: scrollY, href }, "");
}

/** @param {string} name @param {string[]} parts @param {Omit<Visit, "parts">} visit */
async function open(name, parts, visit) {
  const section = SECTIONS.find((each) => each.name === name);
  const page = parts.length ? section?.detail : section?.page;
  if (!page) throw new Refusal(404, "the console has no such page");
  if (!(section?.isFor ?? mayRead)(visit.session))
    throw new Refusal(403, `this page is not for a ${visit.session.token.role}'s token`);
  return page({ ...visit, parts: parts.map(decodeURIComponent) });
}
