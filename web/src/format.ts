import type { TreeFacts } from "./types";

type Maybe = number | null | undefined;

const DASH = "–";
const counts = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const wholes = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compacts = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: Maybe) => (value == null ? DASH : counts.format(value));

export const counted = (value: number, one: string, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/** A share that is neither none nor all is never rounded to 0% or 100%. */
export function percent(share: Maybe, digits = 1) {
  if (share == null) return DASH;
  const least = 10 ** -digits;
  if (share > 1e-12 && share * 100 < least / 2) return `<${least.toFixed(digits)}%`;
  if (share < 1 - 1e-12 && share * 100 >= 100 - least / 2) return `>${100 - least}%`;
  return `${(share * 100).toFixed(Math.abs(share - Math.round(share)) < 1e-12 ? 0 : digits)}%`;
}

export function number(value: Maybe) {
  if (value == null) return DASH;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  if (size >= 1e8) return compacts.format(value);
  return (size >= 1000 ? wholes : figures).format(value);
}

export const rate = (tree: TreeFacts, value: Maybe, digits = 1) =>
  tree.positive === null ? number(value) : percent(value, digits);

/** For where there is room for only five characters. */
export const short = (value: Maybe) =>
  value != null && Math.abs(value) >= 1e4 && Math.abs(value) < 1e12
    ? compacts.format(value)
    : number(value);

export const shortRate = (tree: TreeFacts, value: Maybe, digits = 1) =>
  tree.positive === null ? short(value) : percent(value, digits);

export const rateName = (tree: TreeFacts) =>
  tree.positive === null ? "mean" : tree.classes[tree.positive];

/** Rounds to a multiple of a step, without a tail of stray digits. */
export const snap = (value: number, step: number) =>
  Number((Math.round(value / step) * step).toPrecision(15));

export const CRITERIA: Record<string, string> = {
  entropy: "information gain",
  gain_ratio: "gain ratio",
  gini: "Gini decrease",
  variance: "variance decrease",
  chi2: "χ² logworth",
  permutation: "permutation logworth",
};

// Okabe and Ito's colours, then Tol's muted ones, then light ones: all chosen for colour blindness.
const PALETTE = [
  ["#2f86c6", "#e8890c", "#009e73", "#cc79a7", "#7cc7f0", "#c74a00", "#e3cf2d", "#8a8f98"],
  ["#5b4bb7", "#a33368", "#44aa99", "#999933", "#ee99aa", "#2a6e3f", "#aa4499", "#ddcc77"],
  ["#77aadd", "#8c6239", "#bbcc33", "#99ddcc"],
].flat();

/** Of two classes, the one of interest is always the warm one. */
export function colour(tree: TreeFacts, label: number) {
  return PALETTE[
    tree.classes.length === 2 ? Number(label === tree.positive) : label % PALETTE.length
  ];
}

/** Runs from blue to orange as a number runs through a range. */
export function shade(value: number, [low, high]: [number, number]) {
  const part = Math.min(Math.max((value - low) / (high - low || 1), 0), 1);
  const stops = [
    [47, 134, 198],
    [170, 174, 180],
    [232, 137, 12],
  ];
  const [from, to] = part < 0.5 ? stops : stops.slice(1);
  const way = part < 0.5 ? part * 2 : part * 2 - 1;
  return `rgb(${from.map((channel, i) => Math.round(channel + (to[i] - channel) * way)).join(" ")})`;
}
