import { colour, count, counted, percent, rate, rateName, shade, shortRate } from "../format";
import { type Bench, useBench } from "../hooks";
import { Bar } from "../parts/Bar";
import { Icon } from "../parts/Icon";
import type { Card, Figures } from "../types";
import { HEIGHT, type Placed, WIDTH } from "./layout";

/** The colour of what a node predicts. */
export const tint = ({ tree, range }: Bench, card: Card) =>
  card.chosen === null ? shade(card.rate ?? range[0], range) : colour(tree, card.chosen);

interface Props {
  node: Placed;
  look: string;
  brief: boolean;
  marks: Record<string, string>;
  fold(at: string, folded: boolean): void;
}

export function NodeCard({ node, look, brief, marks, fold }: Props) {
  const bench = useBench();
  const { tree, at, select, parts } = bench;
  const { card, parent } = node;
  const open = node.children.length > 0;
  // Among many classes, a node is best described by the one that it predicts.
  const own = tree.classes.length > 2 ? card.chosen : null;
  const shown = (of: Figures) =>
    (brief ? shortRate : rate)(tree, own === null || !of.rows ? of.rate : of.counts[own] / of.rows);
  const wrong = card.held.rows - card.held.counts[card.chosen ?? 0];
  const badges: Record<string, string> = {
    entropy: `entropy ${card.entropy.toFixed(brief ? 2 : 4)}`,
    errors: `${count(wrong)} wrong`,
  };
  const badge = badges[parts?.badge ?? ""];
  const tally =
    card.chosen === null
      ? counted(card.rows, "row")
      : `${count(card.counts[card.chosen])} of ${count(card.rows)}`;
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the tree around it takes the keys
    <div
      id={`node-${card.at}`}
      class={`node ${card.leaf ? "leaf" : ""} ${look}`}
      role="treeitem"
      tabIndex={-1}
      data-at={card.at}
      aria-level={card.at ? card.at.split(".").length + 1 : 1}
      aria-selected={card.at === at}
      aria-expanded={card.leaf ? undefined : open}
      style={{
        left: `${node.x - WIDTH / 2}px`,
        top: `${node.y}px`,
        width: `${WIDTH}px`,
        height: `${HEIGHT}px`,
        "--tint": tint(bench, card),
      }}
      onClick={() => select(card.at)}
    >
      {parent && (
        <span class="flow" title="Training rows that take this branch">
          {count(card.rows)} of {count(parent.card.rows)}
        </span>
      )}
      <div
        class="clamp label"
        title={card.mark ? `${card.label}\n${marks[card.mark]}` : card.label}
      >
        {brief ? card.brief : card.label} <span class="soft">{card.mark}</span>
      </div>
      <Bar of={card} />
      <div class="line rates">
        {badge ? (
          <span class="badge grow">{badge}</span>
        ) : (
          <>
            <b>{shown(card)}</b>
            <span class="cut soft grow">{own === null ? rateName(tree) : card.prediction}</span>
          </>
        )}
        {card.held.rows > 0 && (
          <span class="soft more" title={`On ${counted(card.held.rows, "holdout row")}`}>
            {badge ? `of ${count(card.held.rows)} held out` : `holdout ${shown(card.held)}`}
          </span>
        )}
      </div>
      <div class="line more">
        {(card.leaf > 0 || card.chosen !== null) && (
          <span
            class="cut verdict"
            title={card.action ? `${card.prediction}: ${card.action}` : card.prediction}
          >
            {card.decision !== null && <Icon name="pin" />}
            {card.action || card.prediction}
          </span>
        )}
        <span class="grow">{tally}</span>
        {(card.chosen !== null || !card.leaf) && (
          <span class="soft">{percent(card.rows / tree.rows, 0)}</span>
        )}
      </div>
      {card.note && (
        <span class="noted" title={card.note}>
          <Icon name="note" />
        </span>
      )}
      {!card.leaf && (
        <button
          type="button"
          class={card.by === "hand" ? "stem hand" : "stem"}
          tabIndex={-1}
          title={`${card.tests}, split by ${card.by || "someone unknown"}. Click to ${open ? "fold" : "unfold"}.`}
          onClick={(event) => {
            event.stopPropagation();
            fold(card.at, open);
          }}
        >
          {card.by === "hand" && <Icon name="pin" />}
          <span class="cut">{open ? card.tests : counted(card.leaves, "leaf", "leaves")}</span>
          <Icon name={open ? "minus" : "plus"} />
        </button>
      )}
    </div>
  );
}
