import { useState } from "preact/hooks";
import { count } from "../format";
import { useBench, useQuery } from "../hooks";
import { Answered, Button, Check, Select } from "../parts/controls";
import { IconButton } from "../parts/Icon";
import type { RuleChoice, Work } from "../types";

interface Page {
  page: number;
  size: number;
  total: number;
  columns: string[];
  leftOut: number;
  rows: {
    row: number;
    set: string;
    inside: boolean;
    leaf: number;
    prediction: string;
    wrong: boolean;
    cells: (string | null)[];
  }[];
}

interface Props {
  work: Work;
  row: number | null;
  setRow(row: number | null): void;
  rule: RuleChoice | null;
  setRule(rule: null): void;
}

export function Rows({ work, row, setRow, rule, setRule }: Props) {
  const { client, at, parts } = useBench();
  const [only, setOnly] = useState(false);
  const [role, setRole] = useState("");
  const [turned, setTurned] = useState({ list: "", page: 0 });
  const [ticked, setTicked] = useState<number[]>([]);
  // Following a row's path selects its leaf, which must not narrow the list under the pointer.
  const [listedAt, setListedAt] = useState(at);
  const node = row === null || !only ? at : listedAt;
  const list = JSON.stringify([only && node, role, rule]);
  const page = turned.list === list ? turned.page : 0;
  const answer = useQuery<Page>("rows", { at: node, only, role: role || null, page, rule });
  const { data } = answer;
  const turn = (by: number) => setTurned({ list, page: (data?.page ?? 0) + by });
  const move = async (to: string) =>
    (await client.edit("move", { rows: ticked, to })) && setTicked([]);
  const trace = (own: number) => {
    setListedAt(node);
    setRow(own === row ? null : own);
  };
  const swap = (event: Event, own: Page["rows"][0]) => {
    event.stopPropagation();
    client.edit("move", { rows: [own.row], to: own.set === "training" ? "holdout" : "training" });
  };
  const plain = parts && !parts.moves && !work.sets.holdout;
  const sets = ["training", "holdout", ...(work.editsSinceTest === null ? [] : ["test"])];
  return (
    <>
      <div class="row controls" hidden={parts && (data?.total ?? 0) <= (data?.size ?? 0) && !rule}>
        <Check checked={only} set={setOnly}>
          only the selected node's
        </Check>
        <Select
          bare
          label="Set"
          value={role}
          options={[["", "all sets"], ...sets]}
          choose={setRole}
        />
        {rule && (
          <span class="chip">
            {rule.place < 0 ? "rules conflict" : `rule ${rule.place + 1}`}
            <IconButton name="close" label="Show rows of any rule" onClick={() => setRule(null)} />
          </span>
        )}
        {ticked.length > 0 &&
          ["training", "holdout"].map((to) => (
            <Button key={to} onClick={() => move(to)}>
              Move {ticked.length} to {to}
            </Button>
          ))}
        <span class="grow" />
        {data && (
          <>
            <span class="soft">
              {data.total
                ? `${count(data.page * data.size + 1)}–${count(data.page * data.size + data.rows.length)} of ${count(data.total)}`
                : "no rows"}
              {work.sampled && " in a sample"}
            </span>
            <IconButton
              name="left"
              label="Previous page"
              disabled={!data.page}
              onClick={() => turn(-1)}
            />
            <IconButton
              name="right"
              label="Next page"
              disabled={(data.page + 1) * data.size >= data.total}
              onClick={() => turn(1)}
            />
          </>
        )}
      </div>
      <Answered answer={answer} class="scroll">
        {({ columns, rows, leftOut }) => (
          <table class="rows" aria-label="Rows">
            <thead>
              <tr>
                <th aria-label="Tick rows to move them" hidden={Boolean(parts)} />
                <th class="end">row</th>
                <th hidden={plain}>set</th>
                <th class="end" hidden={Boolean(parts)}>
                  leaf
                </th>
                <th>prediction</th>
                {columns.map((name) => (
                  <th key={name} class="cut" title={name}>
                    {name}
                  </th>
                ))}
                {leftOut > 0 && <th class="soft">and {count(leftOut)} more</th>}
              </tr>
            </thead>
            <tbody>
              {rows.map((own) => (
                <tr
                  key={own.row}
                  class={`${own.inside && node && !only ? "marked" : ""} ${own.row === row ? "chosen" : ""}`}
                  tabIndex={0}
                  onClick={() => trace(own.row)}
                  onKeyDown={(event) => event.key === "Enter" && trace(own.row)}
                >
                  <td hidden={Boolean(parts)}>
                    <input
                      type="checkbox"
                      aria-label={`Tick row ${own.row + 1}`}
                      checked={ticked.includes(own.row)}
                      onClick={(event) => event.stopPropagation()}
                      onChange={() =>
                        setTicked(
                          ticked.includes(own.row)
                            ? ticked.filter((other) => other !== own.row)
                            : [...ticked, own.row],
                        )
                      }
                    />
                  </td>
                  <td class="end soft">{own.row + 1}</td>
                  <td
                    class={own.set === "training" ? "soft" : ""}
                    hidden={plain}
                    onClickCapture={(event) => parts?.moves && swap(event, own)}
                  >
                    {parts?.moves ? (
                      <button
                        type="button"
                        class={own.set === "training" ? "swap" : "swap primary"}
                        aria-label={`Move row ${own.row + 1}`}
                      >
                        {own.set}
                      </button>
                    ) : (
                      own.set
                    )}
                  </td>
                  <td class="end soft" hidden={Boolean(parts)}>
                    {own.leaf}
                  </td>
                  <td class={own.wrong ? "cut wrong" : "cut"}>
                    {own.prediction}
                    {own.wrong && " ✗"}
                  </td>
                  {own.cells.map((cell, i) => (
                    <td key={i} class={cell === null ? "blank" : "cut"}>
                      {cell ?? "blank"}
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
