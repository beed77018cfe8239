import { useState } from "preact/hooks";
import { counted, snap } from "../format";
import { useBench, useQuery } from "../hooks";
import type { Tick } from "../parts/Axes";
import { Button, Check, NumberBox, Typed } from "../parts/controls";
import { IconButton } from "../parts/Icon";
import type { Figures, Point, Settings } from "../types";
import { Histogram } from "./Histogram";
import { Trial } from "./Trial";

export interface Numbers {
  kind: "numbers";
  column: string;
  bars: (Figures & { from: number; to: number })[];
  curve: Point[];
  step: number;
  /** Given for dates and times, which only Python words. */
  ticks: Tick[] | null;
  cuts: number[];
  threeWay: boolean;
  blanks: number;
  blank: number | string | null;
}

function TimeBox({
  column,
  label,
  value,
  set,
}: {
  column: string;
  label: string;
  value: number;
  set(value: number): void;
}) {
  const { client, revision } = useBench();
  const shown = useQuery<{ text: string }>("cut", { column, given: value });
  const take = async (given: string) => {
    const { result } = await client.run({ command: "cut" }, { column, given, revision });
    if (result) set((result as { value: number }).value);
    return Boolean(result);
  };
  return <Typed label={label} text={shown.data?.text ?? ""} take={take} />;
}

export function Cuts({
  data,
  settings,
  replaces,
}: {
  data: Numbers;
  settings: Settings;
  replaces: boolean;
}) {
  const { bars, column, step } = data;
  const ends = [bars[0].from, bars[bars.length - 1].to];
  /** Returns the middle of the widest stretch without a cut. */
  const vacant = (taken: number[]) => {
    const edges = [...ends, ...taken].sort((a, b) => a - b);
    const gaps = edges.slice(1).map((edge, i) => edge - edges[i]);
    const widest = gaps.indexOf(Math.max(...gaps));
    return snap(edges[widest] + gaps[widest] / 2, step);
  };
  const [cuts, setCuts] = useState(
    data.cuts.length || data.blank === "branch" ? data.cuts : [vacant([])],
  );
  const [threeWay, setThreeWay] = useState(data.threeWay);
  const move = (place: number, value: number) =>
    setCuts((old) => old.map((cut, i) => (i === place ? value : cut)));
  const full = threeWay && cuts.length >= 2;
  const add = (value: number) => full || setCuts([...cuts, value]);
  const Box = data.ticks ? TimeBox : NumberBox;
  return (
    <>
      <Histogram {...{ data, cuts, move, add }} />
      <div class="row wrap padded">
        {cuts.map((value, i) => (
          <span class="row tight" key={i}>
            <Box column={column} label={`Cut ${i + 1}`} value={value} set={(own) => move(i, own)} />
            {(cuts.length > 1 || data.blanks > 0) && (
              <IconButton
                name="close"
                label={`Remove cut ${i + 1}`}
                onClick={() => setCuts(cuts.filter((_, other) => other !== i))}
              />
            )}
          </span>
        ))}
        <Button disabled={full} onClick={() => add(vacant(cuts))}>
          Add a cut
        </Button>
        {cuts.length > 0 && cuts.length <= 2 && (
          <Check checked={threeWay} set={setThreeWay}>
            {cuts.length === 1 ? "less, equal, greater" : "below, within, above"}
          </Check>
        )}
        {data.blanks > 0 && <span class="soft">{counted(data.blanks, "blank")}</span>}
      </div>
      <Trial
        {...{ settings, replaces }}
        wish={
          cuts.length
            ? { column, [threeWay ? "three_way" : "cuts"]: cuts }
            : { column, cuts, blank: "branch" }
        }
        blank={data.blank}
        branches={threeWay ? 3 : new Set(cuts).size + 1}
      />
    </>
  );
}
