// The parts of the API's replies that the dashboard reads. Times are RFC 3339.

interface Status {
  pipeline: string;
  runner: string;
  live: boolean;
  ready: boolean;
  time: string;
  health: { verdict: Verdict; reasons: Reason[] };
  behind: Behind;
  group?: Group;
  outline: { inputs: Part[]; steps: Part[]; outputs: Part[] };
  tables: TableHealth[];
  summary: Summary | null;
  tasks: Task[];
  commits: { count: number; seconds: number };
}

type Verdict = "healthy" | "starting" | "degraded" | "failing" | "ended";

/** The classes that colour a text. */
type Tone = "good" | "warn" | "bad" | "quiet";

interface Reason {
  verdict: Verdict;
  kind: string;
  subject: string;
  cause: string;
  since: string;
}

interface Behind {
  records?: number;
  bytes?: number;
  seconds?: number;
}

interface Part {
  name: string;
  kind: string;
  table?: string;
  does?: string;
  branch?: string;
  sends?: string;
  role?: "default" | "on_error";
  corrected?: boolean;
}

interface Group {
  rebalancing: boolean;
  fault?: string;
  members: Member[];
  tasks: GroupTask[];
  unowned: number;
  moving: number;
  lag: number | null;
}

interface Member {
  name: string;
  address?: string;
  self: boolean;
  version?: string;
  tasks: number;
  standbys: number;
}

interface GroupTask {
  name: string;
  owner: string;
  moving_to?: string;
  standbys: { member: string; warm: boolean; lag: number | null }[] | null;
  lag: number | null;
}

interface Chronicle {
  to: string;
  step: number;
  points: Figures[];
  total: Figures;
  now: Figures;
  timeline: { time: string; first: string; count: number; kind: string; subject?: string; text: string }[];
}

interface Figures {
  time: string;
  seconds: number;
  sums: Record<string, number>;
  peaks: Record<string, number>;
  notables?: Notable[];
}

interface Notable {
  kind: "missed" | "unmatched" | "unanswered" | "bad" | "late" | "rule_fired" | "rule_failed";
  step: string;
  key: string;
  reason?: string;
  example?: string;
  parts?: string[];
  way?: number;
  count: number;
  last: string;
}

interface TableHealth {
  name: string;
  kind: string;
  loaded: boolean;
  rows: number;
  bytes: number;
  on_disk: boolean;
  version: number;
  refused: number;
  current_as_of?: string;
  fault?: string;
  read_records: number;
  read_bytes: number;
  total_bytes: number;
}

interface Task {
  waiting: { step: string; events: number }[];
}

interface Summary {
  events: number;
  seconds: number;
  rule_sets?: RuleSet[];
}

interface RuleSet {
  step: string;
  table: string;
  version: string;
  rules: { id: string; remembers?: string }[] | null;
}

interface WaitingKeys {
  step: string;
  events: number;
  counted: number;
  keys: { key: string; events: number; since?: string }[];
}

interface Explanation {
  event: object;
  input: string;
  steps: ExplainedStep[];
  results: ExplainedResult[] | null;
  unfollowed?: number;
}

interface ExplainedStep {
  step: string;
  kind: string;
  branch?: number;
  skipped?: boolean;
  key?: string;
  lookups?: Lookup[];
  rules?: string[];
  changes?: { field: string; after?: unknown }[];
  time?: string;
  emitted: number;
  kept?: boolean;
  notes?: string[];
}

interface Lookup {
  table: string;
  fields?: string[];
  key: unknown[] | null;
  as_of?: string;
  row?: unknown;
  version?: string;
  reason?: string;
  detail?: string;
  near?: { key: string; differs: string; remedy: string }[];
}

interface ExplainedResult {
  fate: "output" | "dropped" | "failed";
  step?: string;
  output?: string;
  error?: string;
  event?: object;
}
