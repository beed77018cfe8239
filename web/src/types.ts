// What Python sends. A rate is a class's share of the rows, or the mean of a numeric target.

import type { Course } from "./course/types";

export type Settings = Record<string, string>;
export type Point = [number, number];

export interface Figures {
  rows: number;
  counts: number[];
  rate: number | null;
}

export interface Card extends Figures {
  at: string;
  label: string;
  brief: string;
  mark: string;
  held: Figures;
  prediction: string;
  chosen: number | null;
  entropy: number;
  leaf: number;
  leaves: number;
  tests: string;
  by: string;
  note: string;
  action: string;
  decision: string | null;
}

export interface Details extends Card {
  rule: string;
  impurity: Record<string, number | null>;
  chances: number[];
  columns: string[];
  interval?: [number | null, number | null];
}

export interface Sacrifice {
  criterion: string;
  best_column: string | null;
  given_up: number;
}

export interface Offer {
  column: string;
  branches: (Figures & { label: string })[];
  score: number;
  scores: Record<string, number | null>;
}

export interface Preview extends Offer {
  sacrifice: Sacrifice;
}

export interface Wish {
  column: string | string[];
  cuts?: number[];
  three_way?: number[];
  groups?: (string | null)[][];
  polygon?: Point[];
  rectangle?: Point[];
  line?: Point[];
  blank?: number | string | null;
}

/** A list of rules, and the place of one in it. Place -1 stands for the conflicts. */
export interface RuleChoice {
  kind: string;
  text: string;
  place: number;
}

export interface TreeFacts {
  target: string;
  classes: string[];
  positive: number | null;
  rows: number;
  leaves: number;
  depth: number;
  costs: number[][];
  spreads: boolean;
}

export interface Work {
  name: string;
  columns: { name: string; kind: string; banned: boolean }[];
  summable: string[];
  sets: Record<string, number>;
  /** Whether the rows are on a cluster, so that only a sample of them can be listed. */
  sampled: boolean;
  editsSinceTest: number | null;
  caveats: string[];
  position: number;
  steps: number;
  settings: { name: string; meaning: string; choices: string[]; value: unknown }[];
}

export interface SetupColumn {
  name: string;
  kind: string;
  blanks: number;
  distinct: number | null;
  levels: string[];
  sample: string[];
  task: string;
}

export interface Setup {
  name: string;
  rows: number;
  columns: SetupColumn[];
  wanted: {
    target?: string;
    task?: string;
    holdout?: number | number[];
    test?: number | number[];
    weight?: string | null;
    drop?: string[];
    kinds?: Record<string, string | string[]>;
  };
}

export interface Desk {
  examples: { name: string; target: string; credit: string }[];
  recent: { id: string; name: string; target: string; steps: number; when: number }[];
  setup: Setup | null;
  reading: {
    fields: Work["settings"];
    values: Settings;
    error: string | null;
    notes: string[];
  } | null;
  waitingFor: string | null;
  notice: string;
  unsaved: string;
}

export interface State {
  revision: number;
  desk: Desk | null;
  course?: Course;
  tree: TreeFacts | null;
  work: Work | null;
}

export interface SetScore {
  set: string;
  rows: number;
  baseline: number;
  correct?: number;
  incorrect?: number;
  accuracy?: number;
  accuracy_low?: number;
  accuracy_high?: number;
  auc?: number | null;
  cost?: number | null;
  rmse?: number;
  mae?: number;
  r2?: number | null;
  confusion?: number[][] | null;
  curve?: { found: number[]; others: number[]; taken: number[] };
}
