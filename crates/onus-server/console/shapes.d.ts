// The members of the API's answers that the console reads. Only the type checker reads this file.

type Child = Node | string | null | undefined | false | Child[];
type Json = null | boolean | number | string | Json[] | { [name: string]: Json };
type Role = "admin" | "caller" | "auditor" | "reviewer";
type Disposition = "ALLOW" | "REVIEW" | "DENY";
type Tone = "good" | "warn" | "bad" | "info" | "plain";
type Point = [latitude: number, longitude: number];

/** Browsers have these, and the type checker's library does not yet. */
interface JSON {
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): any;
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): boolean;
}

type Reach = "any" | string[];
interface Token {
  id: string;
  name: string;
  role: Role;
  principal: string;
  is_person?: boolean;
  domains: Reach;
  actors: Reach;
  grant: {
    budget?: { limit_nanousd: number; period: string };
    calls_per_minute?: number;
    guard?: { domain: string; mode: string };
    tools?: string;
    envelope?: string;
  };
  spent_nanousd?: number;
  created_at: string;
  revoked_at: string | null;
}
interface Session {
  token: Token;
  instance_id: string;
  version: string;
}

/** What a page is given. `signal` fires when the user leaves it. */
interface Visit {
  session: Session;
  parts: string[];
  query: URLSearchParams;
  signal: AbortSignal;
}
type Page = (visit: Visit) => Promise<Child>;

/** What a record's page says of it. */
interface Explanation {
  body: Child;
  facts?: [string, Child][];
  actions?: Child;
}

interface Summary {
  seq: number;
  ts: string;
  type: string;
  hash: string;
  about: string;
  capability: string | null;
  decision: string | null;
  ending?: string;
  is_replay?: boolean;
  domain: string | null;
}
interface SignedRecord<Payload = Json> {
  seq: number;
  ts: string;
  type: string;
  hash: string;
  prev_hash: string;
  key_id: string;
  mode: string | null;
  payload: Payload;
}

type Outcome = "allow" | "review" | "deny" | "routed" | "purged";
type Interval = { start: number } & Record<Outcome, number>;
interface RouteUse {
  served: number;
  served_ms: number;
  failed: number;
  cost_nanousd: number;
  unpriced: number;
  last: { seq: number; ts: string; failure: string | null } | null;
}
interface Overview {
  interval_seconds: number;
  intervals: Interval[];
  routes: Record<string, RouteUse>;
  records: number;
  uncounted: number;
  head: Summary | null;
  checkpoint: Summary | null;
}
interface Publisher {
  name: string;
  kind: string;
  published: number | null;
  lag_seconds: number | null;
  error: string | null;
}
interface Anchors {
  hold: string | null;
  publishers: Publisher[];
}

interface Citation {
  file: string;
  line: number;
  place?: string;
  sentence: string;
}
interface Provenance {
  id: string;
  function: string;
  input: string;
  error?: string;
  total?: string;
}
interface Claim {
  claim: string;
  verdict: string;
  demotion_reason: string | null;
  unaccounted: string[];
  sources: Citation[];
  support?: number;
  span?: { start: number; end: number };
  provenance?: Provenance;
  policy: {
    disposition: Disposition;
    default_disposition: Disposition;
    matched_rules: { id: string; type: string; action: Disposition; reason: string | null }[];
  };
}
interface Skipped {
  text: string;
  kind: string;
  matched_rules: Claim["policy"]["matched_rules"];
}
interface Comparison {
  identical: boolean;
  claims_original: number;
  claims_replayed: number;
  original_policy_hash: string;
  replay_policy_hash: string;
  differences: { claim: string; field: string; original: Json; replayed: Json }[];
}
interface Expectations {
  matched: number;
  all_matched: boolean;
  unmatched_expectations: { claim: string }[];
  mismatches: {
    claim: string;
    expected_verdict?: string;
    expected_disposition?: string;
    actual_verdict: string;
    actual_disposition: string;
  }[];
}
/** The result of `evidence.evaluate`, which has `claims`, or of `decision.decide`, which has the rest. */
interface Judgement {
  decision: Disposition;
  claims?: Claim[];
  skipped?: Skipped[];
  evidence?: { claims: Claim[]; skipped?: Skipped[] };
  computed_facts?: Claim[];
  authority?: { decision: Disposition; rule: string | null; reason: string | null; detail: string };
  reasons?: { decision: Disposition; claim: string | null; rule: string | null; reason: string }[];
  evaluation?: { replay?: Comparison; expectations?: Expectations };
  substrate_identity_mismatch?: boolean;
}
interface Question {
  sources?: { name: string; text: string }[] | null;
  text?: string;
  question?: string | null;
  action?: string;
  actor?: string | null;
  actor_standing?: string;
  replay_of?: object;
  facts_input?: Record<string, Json> | null;
}
interface ClaimsVerdict {
  capability: "evidence.evaluate" | "decision.decide";
  caller: string;
  read: Record<string, string>;
  request: Question & { domain_name: string | null; deployment_name?: string; policy_version: number | null };
  result: Judgement;
  package: { id: string };
}
interface ToolVerdict {
  capability: "decision.decide";
  gate: Gate;
  caller: string;
  read: Record<string, string>;
  request: ClaimsVerdict["request"] & { unreadable?: string; call?: number };
  result: Judgement;
}
interface RouteVerdict {
  capability: "routing.route";
  caller: string;
  read: Record<string, string>;
  request: {
    profile?: string;
    policy_ir?: string;
    requirements: Json;
    narrowing?: Json;
    seed: number;
    call?: Json;
  };
  result: { ranked: string[]; ranked_count: number; rejected_count: number; policy_fingerprint: string };
}
interface CallOutcome {
  call: number;
  stop: string | null;
  served: string | null;
  cost_nanousd: number | null;
  cost_bounds_nanousd?: { at_least: number; at_most: number | null };
  withheld: boolean;
  tool_verdicts?: number[];
  guards?: { guard: { domain: string; mode: string }; decision: Disposition | null; record: number | null }[];
  attempts: {
    route: string;
    ending: string;
    reason?: string;
    status?: number;
    adapted?: string[];
    backoff_ms: number;
    elapsed_ms: number;
    usage?: {
      input: number;
      cache_read: number;
      cache_write: number;
      cache_write_1h?: number;
      output: number;
      estimated?: boolean;
    };
  }[];
}
interface Ranking {
  policy_fingerprint: string;
  ranked: { provider: string; model_family: string; model: string; score: number | string }[];
  rejected: { provider: string; model_family: string; reason: string }[];
}
interface Recollection extends Ranking {
  reproduced: boolean;
  outcome: number | null;
}
interface Routing {
  envelope: string;
  profiles: Record<string, string>;
  routes: { candidate: { provider_id: string } }[];
}

interface RouteHealth {
  route: string;
  breaker_seconds: number | null;
  disabled_seconds: number | null;
  paused_seconds: number | null;
  tokens_held: number;
  latency_ms: number | null;
  success_rate: number | null;
}
interface Probed {
  endpoint: string;
  ok: boolean;
  elapsed_ms: number;
  reason: string | null;
  detail: string;
}
interface AuditNeeds {
  records: number;
  purged: boolean;
  before_period: boolean;
  other_claims_engine: boolean;
  reader: boolean;
  usual_reader: string;
}

type Gate = "gateway" | "mcp";
type ReviewState = "open" | "approved" | "rejected" | "expired";
interface Reviewer {
  name: string;
  keys: string[];
  callers?: string[];
}
interface Opinion {
  outcome: "approved" | "rejected";
  reason: string;
  claims: { claim: number; supported: boolean }[];
}
interface GivenOpinion extends Opinion {
  reviewer: string;
  public_key: string;
}
interface Review {
  id: string;
  seq: number;
  hash: string;
  caller: string;
  action: string | null;
  actor: string | null;
  domain: string | null;
  gate: Gate | null;
  claims: number;
  state: ReviewState;
  opened_at: string;
  expires_at: string;
  use_by: string | null;
  approvals: number;
  reviewers: string[] | null;
  opinions: GivenOpinion[];
  executed: number | null;
  why: string;
}
interface ReviewInFull extends Review {
  arguments: Json;
  record: SignedRecord<ClaimsVerdict | ToolVerdict>;
}
/** The payload of any record that follows the verdict on an action. */
interface ActionStep extends Partial<
  GivenOpinion & Pick<Review, "state" | "approvals" | "expires_at" | "reviewers">
> {
  verdict: { seq: number };
  review?: string;
  status?: string;
  result_sha256?: string | null;
}

interface Policy {
  name?: string;
  data?: Record<string, Json>;
  computed_facts?: { id: string; data: string[] }[];
  authority?: { actions?: { action: string; actors?: string[] }[] };
}
interface PolicyVersion {
  version: number;
  created_at: string;
  policy: Policy;
}
interface Remark {
  line: number | null;
  cause: string;
}
interface Trial<Result = unknown> {
  fault: Remark | null;
  warnings: Remark[];
  result: Result | null;
}

interface Side {
  decisions: number;
  share: number;
  cost_nanousd: number;
  unpriced_calls: number;
}
interface Backtest {
  decisions: number;
  changed: number;
  fallbacks_changed: number;
  calls_with_usage: number;
  changes: {
    from: string;
    to: string;
    decisions: number;
    rules: { rule: string; decisions: number }[];
    examples: { seq: number; about: string }[];
  }[];
  shares: { outcome: string; recorded: Side; backtested: Side }[];
  not_run: { reason: string; decisions: number; first_seq: number; detail: string }[];
  warnings: string[];
  caveats: string[];
}

interface Domain {
  id: number;
  name: string;
  description: string | null;
  created_at: string;
  policy_version: number | null;
  revision: number;
  built_revision: number | null;
}
interface StoredFile {
  bytes: number;
  sha256: string;
}
interface Build {
  warnings: string[];
  report: {
    sources: number;
    facts: number;
    gap_count: number;
    gaps: { file: string; line: number; excerpt: string; reason: string }[];
  };
}
interface FrozenPackage {
  id: number;
  codename: string;
  domain_name: string | null;
  substrate_identity: string;
  policy_version: number | null;
  created_at: string;
}
interface Deployment {
  id: number;
  name: string;
  frozen_domain_package_id: number;
  url: string | null;
  pid: number | null;
  created_at: string;
}
