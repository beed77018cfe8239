import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { count, counted } from "../format";
import { useBench, useQuery } from "../hooks";
import { Branches } from "../parts/Bar";
import { Button } from "../parts/controls";
import { IconButton } from "../parts/Icon";
import type { Offer } from "../types";
import { useCamera } from "./camera";
import { ancestors, edge, HEIGHT, type Layout, type Placed, WIDTH } from "./layout";
import { NodeCard, tint } from "./NodeCard";
import { Overview } from "./Overview";

const KEYS =
  "Arrows move. Space folds, G grows, L adds a level, Delete prunes, F fits, + and - zoom.";

/** Below these scales, cards show less, and then become plain blocks. */
const [BRIEF, BLOCKS] = [0.62, 0.22];

interface Props {
  layout: Layout;
  marks: Record<string, string>;
  embedded: boolean;
  /** The nodes that the selected row passes through. */
  path?: string[];
  /** The leaves that the selected rule's rows are in. */
  ruled?: string[];
  hovered: Offer | null;
  tool: ComponentChildren;
  fold(at: string, folded: boolean): void;
  grow(at: string, levels?: number): void;
}

function useSearch() {
  const { at, select } = useBench();
  const [text, setText] = useState("");
  const answer = useQuery<string[]>("search", text.trim() ? { text } : null);
  const found = answer.data ?? [];
  useEffect(() => {
    if (found.length && !found.includes(at)) select(found[0]);
  }, [answer.fresh && text]);
  const box = (
    <span class="field search">
      <input
        type="search"
        placeholder="Search the tree"
        aria-label="Search the tree"
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={({ key, shiftKey }) => {
          if (key === "Enter" && found.length)
            select(found.at((found.indexOf(at) + (shiftKey ? -1 : 1)) % found.length) ?? "");
        }}
      />
      {answer.data && (
        <span role="status">
          {found.includes(at)
            ? `${found.indexOf(at) + 1} of ${count(found.length)}`
            : `${count(found.length)} found`}
        </span>
      )}
    </span>
  );
  return { box, found: new Set(found) };
}

export function TreePane({
  layout,
  marks,
  embedded,
  path,
  ruled,
  hovered,
  tool,
  fold,
  grow,
}: Props) {
  const bench = useBench();
  const { client, tree, work, at, select, parts } = bench;
  const selected = layout.byAddress.get(at) ?? layout.nodes[0];
  const camera = useCamera(layout, selected, embedded, Boolean(parts));
  const search = useSearch();
  const { view, seen } = camera;
  const lit = new Set(path ?? ancestors(at));
  // A leaf that is folded away is marked on the node that hides it.
  const reached = new Set(
    ruled?.map((leaf) => ancestors(leaf).findLast((own) => layout.byAddress.has(own))),
  );
  const [brief, blocks] = [view.k < BRIEF, view.k < BLOCKS];
  const stroke = ({ card }: Placed) => 1.5 + (15 * card.rows) / tree.rows;
  const backdrop = useMemo(
    () => (
      <g>
        {layout.nodes.map((node) => (
          <path key={node.card.at} d={edge(node)} stroke-width={stroke(node)} />
        ))}
        {blocks &&
          layout.nodes.map(({ card, x, y }) => (
            // biome-ignore lint/a11y/noStaticElementInteractions: the tree around it takes the keys
            <rect
              key={`block${card.at}`}
              x={x - WIDTH / 2}
              y={y}
              width={WIDTH}
              height={HEIGHT}
              rx={12}
              fill={tint(bench, card)}
              onClick={() => select(card.at)}
            />
          ))}
      </g>
    ),
    [layout, blocks],
  );
  const inView = (node: Placed) =>
    node === selected ||
    (node.x + WIDTH > seen.left &&
      node.x - WIDTH < seen.left + seen.width &&
      node.y + 2 * HEIGHT > seen.top &&
      node.y - HEIGHT < seen.top + seen.height);
  const beside = (step: number) => {
    const level = layout.nodes.filter((node) => node.y === selected.y);
    return level[level.indexOf(selected) + step];
  };
  const go = (node?: Placed) => node && select(node.card.at);
  const keys: Record<string, () => unknown> = {
    ArrowUp: () => go(selected.parent),
    ArrowDown: () => (selected.card.leaf ? null : select(at ? `${at}.0` : "0")),
    ArrowLeft: () => go(beside(-1)),
    ArrowRight: () => go(beside(1)),
    Home: () => select(""),
    " ": () => selected.card.leaf || fold(at, selected.children.length > 0),
    f: camera.fit,
    "+": () => camera.scale(1.3),
    "-": () => camera.scale(1 / 1.3),
    g: () => work && !parts && grow(at),
    l: () => work && !parts && grow(at, 1),
    Delete: () => work && !selected.card.leaf && client.edit("prune", { at }),
  };
  return (
    <section class="pane" aria-label="Tree">
      <div
        class="surface"
        ref={camera.ref}
        role="tree"
        tabIndex={0}
        aria-label={`The tree. ${KEYS}`}
        aria-activedescendant={`node-${at}`}
        onClick={(event) => event.currentTarget.focus({ preventScroll: true })}
        onKeyDown={(event) => {
          if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key))
            return;
          event.preventDefault();
          event.stopPropagation();
          keys[event.key]();
        }}
      >
        <div
          class={`world ${brief ? "brief" : ""}`}
          style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.k})` }}
        >
          <svg class="edges" aria-hidden="true">
            {backdrop}
            {[...lit].map((own) => {
              const node = layout.byAddress.get(own);
              return (
                node && (
                  <path
                    key={own}
                    class="lit"
                    d={edge(node)}
                    stroke-width={Math.max(stroke(node), 2 / view.k)}
                  />
                )
              );
            })}
          </svg>
          {(blocks ? [selected] : layout.nodes.filter(inView)).map((node) => (
            <NodeCard
              key={node.card.at}
              {...{ node, brief, marks, fold }}
              look={`${search.found.has(node.card.at) || reached.has(node.card.at) ? "found" : ""} ${path ? (lit.has(node.card.at) ? "on-path" : "off-path") : ""}`}
            />
          ))}
        </div>
      </div>
      <div class="tools">
        {parts ? (
          <Button disabled={selected.card.leaf > 0} onClick={keys.Delete}>
            Prune to a leaf
          </Button>
        ) : (
          search.box
        )}
        <span class="grow" />
        <span class="soft size" title={KEYS}>
          {counted(tree.leaves, "leaf", "leaves")}, depth {tree.depth}
        </span>
        {tool}
        <IconButton name="minus" label="Zoom out" onClick={keys["-"]} />
        <IconButton name="plus" label="Zoom in" onClick={keys["+"]} />
        <IconButton name="fit" label="Fit to screen" onClick={camera.fit} />
      </div>
      {work && !parts && tree.leaves === 1 && !hovered && (
        <p class="hint soft">
          Pick a candidate on the right to split by hand, or let an algorithm grow the tree.
        </p>
      )}
      {layout.nodes.length > 1 && !camera.showsAll && (
        <Overview layout={layout} view={seen} centre={camera.centre} />
      )}
      {hovered && (
        <div class="peek">
          <h3 class="cut">Split by {hovered.column}</h3>
          <Branches offer={hovered} />
        </div>
      )}
    </section>
  );
}
