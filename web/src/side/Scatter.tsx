import { useState } from "preact/hooks";
import { count } from "../format";
import { useBench, useQuery } from "../hooks";
import { Answered, Button, NumberBox, Select } from "../parts/controls";
import type { Details, Settings, Work } from "../types";
import { type Cloud, Plane, type Shape, type Tool } from "./Plane";
import { Trial } from "./Trial";

const ADVICE: Record<Tool, string> = {
  rectangle: "Drag across the plot to draw a rectangle.",
  polygon: "Click each corner, then the first one again.",
  line: "Drag across the plot to draw a line.",
};

function Drawing({
  cloud,
  settings,
  replaces,
}: {
  cloud: Cloud;
  settings: Settings;
  replaces: boolean;
}) {
  const present = cloud.corners.length > 0;
  const [shape, setShape] = useState<Shape>({
    tool: present ? "polygon" : "rectangle",
    points: cloud.corners,
    open: false,
  });
  const { tool, points } = shape;
  const column = [cloud.x.name, cloud.y.name];
  const ready = new Set(points.map(String)).size >= (tool === "polygon" ? 3 : 2);
  const start = (own: Tool) => setShape({ tool: own, points: [], open: false });
  /** Gives those who cannot drag a shape whose corners they can type. */
  const typed = () => {
    const across = (part: number, axis: "x" | "y") =>
      +(cloud[axis].low + part * (cloud[axis].high - cloud[axis].low)).toPrecision(3);
    const parts =
      tool === "polygon"
        ? [
            [0.25, 0.25],
            [0.75, 0.25],
            [0.5, 0.75],
          ]
        : [
            [0.25, 0.25],
            [0.75, 0.75],
          ];
    setShape({
      tool,
      points: parts.map(([a, b]) => [across(a, "x"), across(b, "y")]),
      open: false,
    });
  };
  const set = (place: number, axis: number, value: number) =>
    setShape({
      ...shape,
      points: points.map((old, i) =>
        i !== place ? old : axis ? [old[0], value] : [value, old[1]],
      ),
    });
  return (
    <>
      <div class="row controls">
        <span class="switch">
          {(Object.keys(ADVICE) as Tool[]).map((own) => (
            <Button key={own} aria-pressed={own === tool} onClick={() => start(own)}>
              {own}
            </Button>
          ))}
        </span>
        <Button class="quiet" onClick={points.length ? () => start(tool) : typed}>
          {points.length ? "Clear" : "Type it"}
        </Button>
        <span class="grow" />
        {cloud.targets.length < cloud.of && (
          <span class="soft" title="The counts below are of all the rows">
            a sample of {count(cloud.targets.length)}
          </span>
        )}
      </div>
      <Plane cloud={cloud} shape={shape} setShape={setShape} />
      <div class="row corners">
        {points.map((point, place) => (
          <span class="row tight" key={place}>
            {point.map((value, axis) => (
              <NumberBox
                key={axis}
                label={`${column[axis]} of corner ${place + 1}`}
                value={value}
                set={(own) => set(place, axis, own)}
              />
            ))}
          </span>
        ))}
      </div>
      <Trial
        {...{ settings, replaces }}
        wish={ready ? { column, [tool]: points } : ADVICE[tool]}
        blank={null}
        branches={2}
      />
    </>
  );
}

export function Scatter({
  work,
  node,
  settings,
}: {
  work: Work;
  node: Details;
  settings: Settings;
}) {
  const { at } = useBench();
  const names = work.columns
    .filter(({ kind, banned }) => kind === "numeric" && !banned)
    .map(({ name }) => name);
  const [chosen, setChosen] = useState(node.columns.length === 2 ? node.columns : undefined);
  const pairs = useQuery<string[][]>("pairs", { at });
  const [x, y] = chosen ?? pairs.data?.[0] ?? [];
  const answer = useQuery<Cloud>("scatter", x === undefined ? null : { at, x, y });
  if (pairs.data?.length === 0)
    return <p class="empty">A scatter plot needs rows, and two numeric columns.</p>;
  const suggested = pairs.data ?? [];
  return (
    <>
      <div class="row controls halves">
        <Select
          label="x"
          value={x ?? ""}
          options={names}
          choose={(own) => setChosen([own, own === y ? x : y])}
        />
        <Select
          label="y"
          value={y ?? ""}
          options={names}
          choose={(own) => setChosen([own === x ? y : x, own])}
        />
        <Select
          bare
          label="Good pairs"
          value=""
          options={[
            ["", "good pairs"],
            ...suggested.map((pair, i): [string, string] => [String(i), pair.join(" × ")]),
          ]}
          choose={(i) => i && setChosen(suggested[Number(i)])}
        />
      </div>
      <Answered answer={answer} class="editor">
        {(cloud) => (
          <Drawing
            key={JSON.stringify([cloud.x.name, cloud.y.name, answer.revision])}
            {...{ cloud, settings }}
            replaces={!node.leaf}
          />
        )}
      </Answered>
    </>
  );
}
