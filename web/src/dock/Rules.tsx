import { useState } from "preact/hooks";
import { download } from "../Exports";
import { count, counted, number, percent } from "../format";
import { useBench, useQuery } from "../hooks";
import { Answered, Button, Select } from "../parts/controls";
import type { RuleChoice } from "../types";

interface Listing {
  rules: {
    rule: number | null;
    conditions: string;
    prediction: string | number;
    rows: number;
    support: number;
    confidence?: number | null;
    lift: number | null;
    at: string | null;
  }[];
  count: number;
  conditions: number;
  scores: Record<string, string>;
  text: string;
}

type List = Omit<RuleChoice, "place">;

interface Props {
  list: List;
  setList(list: List): void;
  rule: RuleChoice | null;
  setRule(rule: RuleChoice | null): void;
  showRows(): void;
}

const EXAMPLE = "if age ≤ 30 and housing in {rent, for free} then bad\notherwise good";

export function Rules({ list, setList, rule, setRule, showRows }: Props) {
  const { client, tree, at, select, parts } = useBench();
  const [draft, setDraft] = useState(list.text);
  const typed = list.kind === "typed";
  const choice = { kind: list.kind, text: typed ? list.text : "" };
  const answer = useQuery<Listing>(
    "rules",
    typed && !list.text.trim() ? null : { choice, plain: Boolean(parts) },
  );
  const { data } = answer;
  const show = (own: List) => {
    setRule(null);
    setList(own);
  };
  const pruned: [string, string][] = [
    ["order", "pruned, in order"],
    ["vote", "pruned, by vote"],
  ];
  const rowsOf = (place: number) => {
    setRule({ ...choice, place });
    showRows();
  };
  const edit = (text: string) => {
    setDraft(text);
    show({ kind: "typed", text });
  };
  const table = ({ rules, scores }: Listing) => (
    <>
      {Object.entries(scores).map(([set, text]) => (
        <p class="aside" key={set}>
          <b>{set}</b> {text}
        </p>
      ))}
      <table class="rows segments" aria-label="Rules">
        <thead>
          <tr>
            <th class="end">rule</th>
            <th>if</th>
            <th>then</th>
            <th class="end">support</th>
            {tree.positive !== null && <th class="end">confidence</th>}
            <th class="end">lift</th>
            <th aria-label="Rows" />
          </tr>
        </thead>
        <tbody>
          {rules.map((own, place) => {
            const pick = () =>
              own.at === null
                ? setRule(rule?.place === place ? null : { ...choice, place })
                : select(own.at);
            return (
              <tr
                key={place}
                class={(own.at === null ? rule?.place === place : own.at === at) ? "marked" : ""}
                tabIndex={0}
                onClick={pick}
                onKeyDown={(event) => event.key === "Enter" && pick()}
              >
                <td class="end soft">{own.rule}</td>
                <td class="wraps">{own.conditions}</td>
                <td class="cut" title={String(own.prediction)}>
                  {typeof own.prediction === "number" && tree.positive === null
                    ? number(own.prediction)
                    : own.prediction}
                </td>
                <td class="end" title={counted(own.rows, "training row")}>
                  {percent(own.support)}
                </td>
                {tree.positive !== null && <th class="end">{percent(own.confidence)}</th>}
                <td class="end">{own.lift?.toFixed(2) ?? "–"}</td>
                <td
                  onClickCapture={(event) => {
                    event.stopPropagation();
                    rowsOf(place);
                  }}
                >
                  <button type="button" class="quiet link" aria-label={`Rows of rule ${place + 1}`}>
                    rows
                  </button>
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </>
  );
  return (
    <>
      <div class="row controls">
        <Select
          bare
          label="Which rules"
          value={list.kind}
          options={[
            ["leaves", "one for each leaf"],
            ...(tree.positive === null ? [] : pruned),
            ["typed", "typed by you"],
          ]}
          choose={(kind) => show({ kind, text: draft })}
        />
        {typed && <Button onClick={() => show({ kind: "typed", text: draft })}>Score</Button>}
        {data && !typed && <Button onClick={() => edit(data.text)}>Edit as text</Button>}
        {data && list.kind !== "leaves" && (
          <>
            <Button onClick={() => rowsOf(-1)}>Conflicts</Button>
            <Button onClick={() => download(client, { what: "rules", choice })}>Download</Button>
            <Button
              title="Put an equivalent tree in place of this one"
              onClick={() => client.edit("use_rules", { text: typed ? draft : data.text })}
            >
              Make it the tree
            </Button>
          </>
        )}
        <span class="grow" />
        {data && (
          <span class="soft cut">
            {counted(data.count, "rule")}, {count(data.conditions)} conditions
          </span>
        )}
      </div>
      <div class="rule-list">
        {typed && (
          <textarea
            aria-label="Your rules"
            spellcheck={false}
            placeholder={EXAMPLE}
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
          />
        )}
        {typed && !list.text.trim() ? (
          <p class="empty">Type one rule a line, then press Score.</p>
        ) : typed && draft !== list.text ? (
          <p class="empty">The rules have changed. Press Score to see how they do.</p>
        ) : (
          <Answered answer={answer} class="scroll">
            {table}
          </Answered>
        )}
      </div>
    </>
  );
}
