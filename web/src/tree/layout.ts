import { hierarchy, tree } from "d3-hierarchy";
import type { Card } from "../types";

export const WIDTH = 184;
export const HEIGHT = 96;
export const STEM = 24;
const ACROSS = WIDTH + 14;
const DOWN = HEIGHT + 66;

/** A card, with the middle of its top edge. */
export interface Placed {
  card: Card;
  x: number;
  y: number;
  parent?: Placed;
  children: Placed[];
}

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface Layout {
  nodes: Placed[];
  byAddress: Map<string, Placed>;
  box: Box;
  range: [number, number];
}

/** Returns the addresses from the root down to a node. */
export function ancestors(at: string) {
  const branches = at ? at.split(".") : [];
  return ["", ...branches.map((_, depth) => branches.slice(0, depth + 1).join("."))];
}

/** Places cards, which come parents first, as a tidy tree. */
export function layOut(cards: Card[]): Layout {
  const byAddress = new Map<string, Placed>();
  const nodes = cards.map((card) => {
    const above = card.at.slice(0, Math.max(card.at.lastIndexOf("."), 0));
    const node: Placed = { card, x: 0, y: 0, parent: byAddress.get(above), children: [] };
    node.parent?.children.push(node);
    byAddress.set(card.at, node);
    return node;
  });
  const tidy = tree<Placed>()
    .nodeSize([ACROSS, DOWN])
    .separation((a, b) => (a.parent === b.parent ? 1 : 1.08));
  let [left, right, bottom, low, high] = [0, 0, 0, Infinity, -Infinity];
  tidy(hierarchy(nodes[0])).each(({ data, x, y }) => {
    Object.assign(data, { x, y });
    [left, right, bottom] = [Math.min(left, x), Math.max(right, x), Math.max(bottom, y)];
    const { rate } = data.card;
    if (rate !== null) [low, high] = [Math.min(low, rate), Math.max(high, rate)];
  });
  const box = {
    left: left - WIDTH / 2,
    top: 0,
    width: right - left + WIDTH,
    height: bottom + HEIGHT + STEM,
  };
  return { nodes, byAddress, box, range: [low, high] };
}

/** The curve from a node's parent down to it. */
export function edge({ x, y, parent }: Placed) {
  if (!parent) return "";
  const start = parent.y + HEIGHT;
  const middle = (start + STEM / 2 + y) / 2;
  return `M${parent.x} ${start}v${STEM / 2}C${parent.x} ${middle} ${x} ${middle - 6} ${x} ${y}`;
}
