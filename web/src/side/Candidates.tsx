import { useEffect, useState } from "preact/hooks";
import { CRITERIA, count, number, percent, short, shortRate } from "../format";
import { useBench, useQuery } from "../hooks";
import { Bar } from "../parts/Bar";
import { Answered, Button, Check, Select } from "../parts/controls";
import { Icon, IconButton } from "../parts/Icon";
import type { Details, Offer, Sacrifice, Settings, Work } from "../types";
import { Working } from "./Working";

export interface Ranking {
  criterion: string;
  top: number;
  count: number;
  listed: Offer[];
  sacrifice: Sacrifice | null;
}

const SHAPES: [string, string][] = [
  ["", "usual shapes"],
  ["binary", "two branches"],
  ["multiway", "a branch per value"],
  ["merged", "merged (CHAID)"],
  ["intervals", "several intervals"],
  ["three_way", "three-way"],
];
const MOST_DRAWN = 5;

export function givesUp({ criterion, best_column, given_up }: Sacrifice) {
  if (!best_column) return "";
  if (given_up <= 0) return `No candidate has a higher ${CRITERIA[criterion]}.`;
  return `Gives up ${percent(given_up, 0)} of the ${CRITERIA[criterion]} of the best split, by ${best_column}.`;
}

const allScores = ({ scores }: Offer) =>
  Object.entries(scores)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name.replace("_", " ")}: ${number(value)}`)
    .join("\n");

interface Props {
  work: Work;
  node: Details;
  settings: Settings;
  setSettings(settings: Settings): void;
  setHovered(offer: Offer | null): void;
  pick(column: string): void;
}

export function Candidates({ work, node, settings, setSettings, setHovered, pick }: Props) {
  const { client, tree, at, revision } = useBench();
  const [text, setText] = useState("");
  const [stable, setStable] = useState(false);
  const answer = useQuery<Ranking>("candidates", { at, settings, text });
  const stability = useQuery<Record<string, number>>("stability", stable ? { at, settings } : null);
  useEffect(() => () => setHovered(null), [at, revision]);
  const criteria = tree.classes.length ? ["entropy", "gain_ratio", "gini"] : ["variance"];
  const banned = work.columns.filter((column) => column.banned);
  const ban = (column: string, yes: boolean) => client.edit("ban", { column, banned: yes });
  const row = (offer: Offer, top: number) => (
    // biome-ignore lint/a11y/noStaticElementInteractions: hovering and focus only preview
    <div
      key={offer.column}
      class={`candidate ${node.columns.length === 1 && node.columns[0] === offer.column ? "marked" : ""}`}
      data-column={offer.column}
      onMouseEnter={() => setHovered(offer)}
      onMouseLeave={() => setHovered(null)}
      onFocusIn={() => setHovered(offer)}
      onFocusOut={() => setHovered(null)}
    >
      <Button
        class="about"
        aria-label={`Edit a split by ${offer.column}`}
        onClick={() => pick(offer.column)}
      >
        <span class="line">
          <b class="cut grow" title={offer.column}>
            {offer.column}
          </b>
          {(offer.scores.p_adjusted ?? 0) > 0.05 && (
            <span
              class="tag"
              title={`Chance could give this: the adjusted p-value is ${number(offer.scores.p_adjusted)}`}
            >
              weak
            </span>
          )}
          {stability.fresh && stability.data && (
            <span
              class="tag wins"
              title="How often this column is the best over 50 bootstrap samples"
            >
              wins {percent(stability.data[offer.column], 0)}
            </span>
          )}
          <span class="meter">
            <i style={{ width: `${(100 * offer.score) / (top || 1)}%` }} />
          </span>
          <span class="score" title={allScores(offer)}>
            {offer.score < 1 && tree.classes.length ? offer.score.toFixed(4) : short(offer.score)}
          </span>
        </span>
        <span class="line soft">
          <span class="cut grow">{offer.branches.map(({ label }) => label).join("  |  ")}</span>
          <span class="minis">
            {offer.branches.slice(0, MOST_DRAWN).map((branch, i) => (
              <span key={i}>
                {offer.branches.length <= 3 &&
                  tree.classes.length <= 2 &&
                  shortRate(tree, branch.rate, 0)}
                <Bar of={branch} />
              </span>
            ))}
          </span>
        </span>
      </Button>
      <Button
        aria-label={`Split by ${offer.column}`}
        onClick={() => client.edit("split", { at, settings, wish: { column: offer.column } })}
      >
        Split
      </Button>
      <Working column={offer.column} settings={settings} />
      <IconButton
        name="ban"
        label={`Ban ${offer.column}`}
        onClick={() => ban(offer.column, true)}
      />
    </div>
  );
  return (
    <>
      <div class="row wrap controls">
        <Select
          bare
          label="Criterion"
          value={settings.criterion ?? answer.data?.criterion ?? criteria[0]}
          options={[...criteria, "chi2", "permutation"].map((name) => [name, CRITERIA[name]])}
          choose={(criterion) => setSettings({ ...settings, criterion })}
        />
        <Select
          bare
          label="Shape of splits"
          value={settings.splits ?? ""}
          options={SHAPES}
          choose={(splits) => setSettings({ ...settings, splits })}
        />
        <Check checked={stable} set={setStable}>
          stability
        </Check>
        {work.columns.length > 30 && (
          <input
            type="search"
            placeholder="Find a column"
            aria-label="Find a column"
            onInput={(event) => setText(event.currentTarget.value)}
          />
        )}
      </div>
      <Answered answer={answer} class="scroll">
        {({ listed, top, sacrifice, count: total }) => (
          <>
            {sacrifice && (
              <p class="aside">
                {node.by === "hand" && <Icon name="pin" />} Split by {node.by || "someone unknown"}{" "}
                on {node.tests}. {givesUp(sacrifice)}
              </p>
            )}
            {listed.map((offer) => row(offer, top))}
            {!listed.length && (
              <p class="empty">
                {text
                  ? "No column has that in its name."
                  : "No column divides these rows, or they all have one value of the target."}
              </p>
            )}
            {total > listed.length && (
              <p class="empty">Search to find the other {count(total - listed.length)}.</p>
            )}
            {banned.length > 0 && (
              <div class="row wrap padded">
                <span class="soft">Banned</span>
                {banned.map(({ name }) => (
                  <span class="chip" key={name}>
                    <span class="cut">{name}</span>
                    <IconButton
                      name="close"
                      label={`Lift the ban on ${name}`}
                      onClick={() => ban(name, false)}
                    />
                  </span>
                ))}
              </div>
            )}
          </>
        )}
      </Answered>
    </>
  );
}
