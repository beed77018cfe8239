import { useState } from "preact/hooks";
import { count, counted, percent, rate, rateName, short } from "../format";
import { useBench, useQuery } from "../hooks";
import { Bar, commonest, Swatch } from "../parts/Bar";
import { Answered, Button, Tabs } from "../parts/controls";
import { DropZone } from "../Start";
import type { Details, Offer, Settings } from "../types";
import { Candidates } from "./Candidates";
import { Editor } from "./Editor";
import { Remarks } from "./Remarks";
import { Scatter } from "./Scatter";

const TABS = ["Candidates", "Edit split", "Scatter", "Decide"];
const MOST_CLASSES = 5;

interface Props {
  grow(at: string, levels?: number): void;
  step(at: string): void;
  setHovered(offer: Offer | null): void;
}

function Heading({ node }: { node: Details }) {
  const { tree } = useBench();
  const classes = commonest(node);
  const [low, high] = node.interval ?? [];
  return (
    <>
      <h2 class="rule">{node.at ? node.rule : "All rows"}</h2>
      <Bar of={node} />
      <div class="row wrap legend">
        {classes.slice(0, MOST_CLASSES).map((k) => (
          <span
            key={k}
            class="row"
            title={`${tree.classes[k]}: predicted probability ${percent(node.chances[k])}`}
          >
            <Swatch label={k} />
            <span class="cut">{tree.classes[k]}</span> <b>{count(node.counts[k])}</b>
          </span>
        ))}
        {classes.length > MOST_CLASSES && (
          <span class="soft">and {classes.length - MOST_CLASSES} more</span>
        )}
      </div>
      <dl class="facts">
        <div>
          <dt>{node.leaf ? `leaf ${node.leaf}` : "training"}</dt>
          <dd>{counted(node.rows, "row")}</dd>
        </div>
        <div title={low == null ? "" : `95% interval: ${rate(tree, low)} to ${rate(tree, high)}`}>
          <dt class="cut">{rateName(tree)}</dt>
          <dd>{rate(tree, node.rate)}</dd>
        </div>
        {node.held.rows > 0 && (
          <div>
            <dt>holdout, {count(node.held.rows)}</dt>
            <dd>{rate(tree, node.held.rate)}</dd>
          </div>
        )}
        {Object.entries(node.impurity).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{tree.positive === null ? short(value) : (value?.toFixed(3) ?? "–")}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}

export function Side({ grow, step, setHovered }: Props) {
  const { client, work, at, parts } = useBench();
  const [tab, setTab] = useState(parts?.side || "Candidates");
  const [settings, setSettings] = useState<Settings>({});
  const [picked, setPicked] = useState<{ at: string; column: string }>();
  const answer = useQuery<Details>("node", { at });
  const node = answer.data;
  const pick = (column: string) => {
    setPicked({ at, column });
    setTab("Edit split");
  };
  return (
    <aside class="side" aria-label="Selected node">
      <Answered answer={answer} class="heading">
        {(own) => <Heading node={own} />}
      </Answered>
      {!work && (
        <div class="body padded">
          {node?.action && <p>Action: {node.action}</p>}
          {node?.note && <p class="prose">{node.note}</p>}
          <DropZone client={client}>
            <b>Drop this tree's table here to edit it</b>
          </DropZone>
        </div>
      )}
      {work && node && (
        <>
          <div class="row actions" hidden={Boolean(parts)}>
            <Button
              class="primary"
              onClick={() => grow(at)}
              title="Learn the tree below this node, with the settings under Grow"
            >
              Grow from here
            </Button>
            <Button onClick={() => grow(at, 1)} title="Split each leaf below this node once">
              One level
            </Button>
            <Button
              onClick={() => step(at)}
              title="Make only the next split that growing from here would"
            >
              Step
            </Button>
            <Button
              aria-label="Prune to a leaf"
              title="Prune to a leaf"
              disabled={node.leaf > 0}
              onClick={() => client.edit("prune", { at })}
            >
              Prune
            </Button>
          </div>
          {!parts && <Tabs names={TABS} chosen={tab} choose={setTab} />}
          <div class="body" role="tabpanel">
            {tab === "Candidates" && (
              <Candidates {...{ work, node, settings, setSettings, setHovered, pick }} />
            )}
            {tab === "Edit split" && node.at === at && (
              <Editor
                {...{ work, node, settings, pick }}
                picked={picked?.at === at ? picked.column : undefined}
              />
            )}
            {tab === "Scatter" && node.at === at && (
              <Scatter key={at} {...{ work, node, settings }} />
            )}
            {tab === "Decide" && (
              <Remarks key={JSON.stringify([node.at, node.action, node.decision])} node={node} />
            )}
          </div>
        </>
      )}
    </aside>
  );
}
