// The JSON of `Page` in `src/lib.rs`, which says what the fields mean.

type Packed = string;
type Verdict = "parallel" | "guarded" | "serial";

interface Line {
  file: string;
  line: number;
}

/** Something that may have a line. */
interface Located {
  file?: string | null;
  line?: number | null;
  /** Tells apart the loops of one line. */
  verdict?: Verdict | null;
}

interface Place extends Line {
  last_line: number;
  function: string;
  is_loop: boolean;
  verdict: Verdict;
  reason: string;
  suggestion: string | null;
  lanes: number | null;
  share: number;
  ends: Line[];
  observed: string[];
}

interface Region extends Located {
  function: string | null;
  verdict: Verdict | null;
  reason: string | null;
  suggestion: string | null;
  share: number;
  speedup: number;
}

interface Assumption extends Located {
  text: string;
}

interface Forecast {
  machine: string;
  cores: number;
  profiled: boolean;
  speedup: number;
  range: [number, number];
  serial_seconds: number;
  curve: { cores: number; speedup: number }[];
  regions: Region[];
  blockers: Region[];
  assumptions: Assumption[];
}

interface AsifFunction extends Line {
  name: string;
  versions: { pass: number; text: Packed | null }[];
  holds: number[];
}

interface Graph {
  nodes: (Located & { label: string; detail: string; weight: number; count: number; x: number; y: number })[];
  edges: [number, number][];
}

interface Phase extends Line {
  function: string;
  depth: number;
  parent: number | null;
  calls: number;
  share: number;
  phase: "marker" | "stage" | null;
}

interface Phases {
  outline: Phase[];
  timeline: { end: number; accesses: number; misses: number; phases: string[] }[];
  cache_bytes: number;
}

interface Trace {
  seconds: number;
  serial_seconds: number;
  speedup: number;
  dropped: number;
  codes: (Located & { name: string; seconds: number })[];
  cores: { number: number; seconds: number; spans: [number, number, number][] }[];
}

interface Page {
  title: string;
  estimate: {
    metrics: { metric: string; code: string; value: number }[];
    assumptions: Assumption[];
    forecast: Forecast;
  };
  files: { path: string; text: Packed | null }[];
  places: Place[];
  passes: string[];
  origins: string[];
  functions: AsifFunction[];
  prunes: (Line & { name: string; code: Packed })[];
  classes: Graph;
  tasks: Graph | null;
  phases: Phases | null;
  trace: Trace | null;
  timing: { serial: number; parallel: number } | null;
}

type Child = Node | string | null | undefined | false;

/** `show` is called when the view comes into sight, and when the selection changes while it is there. */
interface View {
  element: HTMLElement;
  show?: () => void | Promise<void>;
}
