import { useState } from "preact/hooks";
import { count, number, percent, rate, rateName } from "../format";
import { useBench, useQuery } from "../hooks";
import { Answered, Select } from "../parts/controls";
import { IconButton } from "../parts/Icon";
import type { Work } from "../types";

type Segment = { at: string; rule: string; prediction: string; action: string | null } & Record<
  string,
  number
>;

export function Segments({ work }: { work: Work }) {
  const { tree, at, select } = useBench();
  const [added, setAdded] = useState<Record<"mean" | "sum", string[]>>({ mean: [], sum: [] });
  const answer = useQuery<Segment[]>("segments", added);
  const word = tree.positive === null ? "mean" : "rate";
  const kinds = ["mean", "sum"] as const;
  const extras = kinds.flatMap((kind) =>
    added[kind].map((name) => ({ kind, name, title: `${kind} of ${name}` })),
  );
  return (
    <>
      <div class="row controls">
        {kinds.map((kind) => (
          <Select
            bare
            key={kind}
            label={`Add a ${kind}`}
            value=""
            options={[
              ["", `add the ${kind} of…`],
              ...work.summable.filter((name) => !added[kind].includes(name)),
            ]}
            choose={(name) => name && setAdded({ ...added, [kind]: [...added[kind], name] })}
          />
        ))}
        <span class="grow" />
        <span class="soft">
          {answer.data && answer.data.length < tree.leaves
            ? `The top ${count(answer.data.length)} leaves`
            : "Training rows"}
          , highest {word} first
        </span>
      </div>
      <Answered answer={answer} class="scroll">
        {(segments) => (
          <table class="rows segments" aria-label="Segments">
            <thead>
              <tr>
                <th class="end">leaf</th>
                <th>rule</th>
                <th>prediction</th>
                <th class="end">rows</th>
                <th class="end cut">{rateName(tree)}</th>
                <th class="end">95% interval</th>
                <th class="end">holdout</th>
                <th class="end">lift</th>
                <th
                  class="end"
                  title="The share of the total that this segment and those above it hold, and their share of the rows"
                >
                  gain, by rows
                </th>
                {extras.map(({ kind, name, title }) => (
                  <th key={title} class="end">
                    {title}
                    <IconButton
                      name="close"
                      label={`Remove the ${title}`}
                      onClick={() =>
                        setAdded({
                          ...added,
                          [kind]: added[kind].filter((other) => other !== name),
                        })
                      }
                    />
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {segments.map((own) => (
                <tr
                  key={own.at}
                  class={own.at === at ? "marked" : ""}
                  tabIndex={0}
                  onClick={() => select(own.at)}
                  onKeyDown={(event) => event.key === "Enter" && select(own.at)}
                >
                  <td class="end soft">{own.leaf}</td>
                  <td class="wraps" title={own.rule}>
                    <span class={own.at === at ? "" : "clamp"}>{own.rule}</span>
                  </td>
                  <td class="cut" title={own.prediction}>
                    {own.action ? `${own.prediction} → ${own.action}` : own.prediction}
                  </td>
                  <td class="end">{count(own.rows)}</td>
                  <th class="end">{rate(tree, own[word])}</th>
                  <td class="end soft">
                    {rate(tree, own[`${word}_low`], 0)} to {rate(tree, own[`${word}_high`], 0)}
                  </td>
                  <td class="end" title={`${count(own.holdout_rows)} holdout rows`}>
                    {rate(tree, own[`holdout_${word}`])}
                  </td>
                  <td class="end">{own.lift?.toFixed(2) ?? "–"}</td>
                  <td class="end">
                    {percent(own.cumulative_gain, 0)}{" "}
                    <span class="soft">by {percent(own.cumulative_share, 0)}</span>
                  </td>
                  {extras.map(({ title }) => (
                    <td key={title} class="end">
                      {number(own[title])}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </Answered>
    </>
  );
}
