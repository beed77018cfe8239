import { useBench, useQuery } from "../hooks";
import { Answered, Select } from "../parts/controls";
import type { Details, Settings, Work } from "../types";
import type { Ranking } from "./Candidates";
import { Chips, type Levels } from "./Chips";
import { Cuts, type Numbers } from "./Cuts";

interface Props {
  work: Work;
  node: Details;
  settings: Settings;
  picked?: string;
  pick(column: string): void;
}

/** Edits a split of one column: the one that was picked, the node's own, or else the best. */
export function Editor({ work, node, settings, picked, pick }: Props) {
  const { at } = useBench();
  const known = picked ?? node.columns[0];
  const best = useQuery<Ranking>("candidates", known ? null : { at, settings });
  const names = work.columns
    .filter(({ banned, name }) => !banned || name === known)
    .map(({ name }) => name);
  const column = known ?? (best.fresh ? (best.data?.listed[0]?.column ?? names[0]) : undefined);
  const answer = useQuery<Numbers | Levels | { kind: "empty" }>(
    "editor",
    column === undefined ? null : { at, column, settings },
  );
  const shared = { settings, replaces: !node.leaf };
  return (
    <>
      <div class="row controls">
        <Select label="Column" value={column ?? ""} options={names} choose={pick} />
      </div>
      <Answered answer={answer} class="editor">
        {(data) => {
          if (data.kind === "empty")
            return <p class="empty">No training row here has a value in this column.</p>;
          const key = JSON.stringify([at, data.column, answer.revision]);
          return data.kind === "levels" ? (
            <Chips key={key} data={data} {...shared} />
          ) : (
            <Cuts key={key} data={data} {...shared} />
          );
        }}
      </Answered>
    </>
  );
}
