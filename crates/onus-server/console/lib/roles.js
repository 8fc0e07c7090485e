// What to offer each role. The server decides what each may do.

/** @param {...Role} roles @returns {(session: Session) => boolean} */
const anyOf =
  (...roles) =>
  ({ token }) =>
    roles.includes(token.role);

export const mayRead = anyOf("admin", "auditor");
export const maySeeDecisions = anyOf("admin", "auditor", "caller");
export const maySeeReviews = anyOf("admin", "auditor", "reviewer");
export const mayDecide = anyOf("admin", "caller");
export const mayReview = anyOf("admin", "reviewer");
export const mayChange = anyOf("admin");

/** Whether two names are plainly one person's. @param {string} one @param {string} other */
export function isSameName(one, other) {
  const bare = (/** @type {string} */ name) =>
    name
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]/g, "");
  return bare(one) === bare(other);
}
