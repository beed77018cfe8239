import { useState } from "preact/hooks";
import { CRITERIA, number } from "../format";
import { useBench, useQuery } from "../hooks";
import { Branches } from "../parts/Bar";
import { Button, Select } from "../parts/controls";
import type { Preview, Settings, Wish } from "../types";
import { givesUp } from "./Candidates";

interface Props {
  /** The split so far, or what is still needed to have one. */
  wish: Wish | string;
  settings: Settings;
  /** Where blanks start out going. Undefined where the wish places them itself. */
  blank?: number | string | null;
  branches: number;
  replaces: boolean;
}

/** The live numbers of a split that is being shaped, and the button that makes it. */
export function Trial({ wish, settings, blank: first, branches, replaces }: Props) {
  const { client, at } = useBench();
  const [chosen, setChosen] = useState(first ?? "");
  const blank = typeof chosen === "number" && chosen >= branches ? "" : chosen;
  const args =
    typeof wish === "string"
      ? null
      : { at, settings, wish: blank === "" ? wish : { ...wish, blank } };
  const { data, error, fresh } = useQuery<Preview>("preview", args);
  const numbered = [...Array(branches).keys()].map((i): [string, string] => [
    String(i),
    `to branch ${i + 1}`,
  ]);
  return (
    <div class="trial" data-fresh={fresh}>
      <div class="scroll">
        {typeof wish === "string" || error ? (
          <p class="empty">{error ?? wish}</p>
        ) : (
          data && <Branches offer={data} />
        )}
        {data && (
          <p class="soft">
            <b>{number(data.score)}</b> {CRITERIA[data.sacrifice.criterion]}.{" "}
            {givesUp(data.sacrifice)}
          </p>
        )}
      </div>
      <div class="row">
        {first !== undefined && (
          <Select
            label="Blanks go"
            value={String(blank)}
            options={[
              ["", "where they fit best"],
              ...numbered,
              ["branch", "to a branch of their own"],
              ["fractional", "down every branch, in pieces"],
            ]}
            choose={(value) => setChosen(/^\d/.test(value) ? Number(value) : value)}
          />
        )}
        <span class="grow" />
        <Button
          class="primary"
          disabled={!args || Boolean(error)}
          onClick={() => args && client.edit("split", args)}
        >
          {replaces ? "Change the split" : "Make the split"}
        </Button>
      </div>
    </div>
  );
}
