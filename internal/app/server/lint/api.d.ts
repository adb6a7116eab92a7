// The parts of the API's replies that the dashboard reads. Times are RFC 3339.

interface Status {
  pipeline: string;
  runner: string;
  live: boolean;
  ready: boolean;
  time: string;
  outline: { inputs: Part[]; steps: Part[]; outputs: Part[] };
  tables: TableHealth[];
  summary: Summary | null;
  tasks: Task[];
  commits: { count: number; seconds: number };
  read_bytes: number;
  total_bytes: number;
}

interface Part {
  name: string;
  kind: string;
  table?: string;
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
  watermark?: string;
  paused: boolean;
  waiting: { step: string; events: number; since?: string }[];
  lags: { records: number }[];
}

interface Summary {
  events: number;
  errors: number;
  parked: number;
  seconds: number;
  joins: Join[];
  steps?: { step: string; counts: Record<string, number> }[];
  rule_sets?: RuleSet[];
  outputs: { name: string; events: number }[];
}

interface Join {
  step: string;
  hits: number;
  misses: number;
  hit_rate: number;
  misses_by_reason: Record<string, number>;
  missing_keys: { key: string; count: number }[] | null;
}

interface RuleSet {
  step: string;
  table: string;
  version: string;
  matched: number;
  refused: number;
  last_refusal?: string;
  rules: { id: string; hits: number; errors: number; last_error?: string }[] | null;
}

interface ParkedPage {
  events: Parked[];
}

interface Parked {
  step: string;
  keys: string[];
  since: string;
  event: object | null;
}

interface Explanation {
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
