import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count, counted, rate, rateName } from "../format";
import { follow, useBench } from "../hooks";
import { Bar } from "../parts/Bar";
import { Button, Check } from "../parts/controls";
import type { Figures, Settings } from "../types";
import { Trial } from "./Trial";

export interface Levels {
  kind: "levels";
  column: string;
  /** A level of null stands for the blanks. */
  chips: (Figures & { level: string | null; branch: number })[];
  blanks: number;
  blank: number | string | null;
}

const MOST_CHIPS = 200;
const MOST_BRANCHES = 30;

/** Returns the same groups, numbered without gaps. */
function closedUp(branches: number[]) {
  const used = [...new Set(branches)].sort((a, b) => a - b);
  return branches.map((branch) => used.indexOf(branch));
}

export function Chips({
  data,
  settings,
  replaces,
}: {
  data: Levels;
  settings: Settings;
  replaces: boolean;
}) {
  const { tree } = useBench();
  const { chips, column } = data;
  const [placed, setPlaced] = useState(() => closedUp(chips.map((chip) => chip.branch)));
  const [shared, setShared] = useState(data.blanks > 0 && data.blank === "fractional");
  const [held, setHeld] = useState<{ chip: number; x: number; y: number; over: number } | null>(
    null,
  );
  const [filter, setFilter] = useState("");
  const ref = useRef<HTMLDivElement>(null);
  const moved = useRef(-1);
  useLayoutEffect(() => {
    ref.current?.querySelector<HTMLElement>(`[data-chip="${moved.current}"]`)?.focus();
    moved.current = -1;
  }, [placed]);
  const put = (chip: number, branch: number) => {
    moved.current = chip;
    setPlaced(closedUp(placed.map((old, i) => (i === chip ? branch : old))));
  };
  const branchAt = ({ clientX, clientY }: PointerEvent) =>
    [...(ref.current?.querySelectorAll(".group") ?? [])].findIndex((group) => {
      const { left, right, top, bottom } = group.getBoundingClientRect();
      return clientX >= left && clientX <= right && clientY >= top && clientY <= bottom;
    });
  const lift = (chip: number, start: PointerEvent) =>
    follow(
      (event) =>
        setHeld({
          chip,
          x: event.clientX - start.clientX,
          y: event.clientY - start.clientY,
          over: branchAt(event),
        }),
      (event) => {
        setHeld(null);
        if (branchAt(event) >= 0) put(chip, branchAt(event));
      },
    );
  const members: number[][] = [];
  for (const [i, branch] of placed.entries()) {
    members[branch] ??= [];
    if (!(shared && chips[i].level === null)) members[branch].push(i);
  }
  const groups = members.filter((own) => own.length).map((own) => own.map((i) => chips[i].level));
  const matching = [...chips.keys()].filter((i) =>
    (chips[i].level ?? "blank").toLowerCase().includes(filter.toLowerCase()),
  );
  const shown = new Set(
    matching.sort((a, b) => chips[b].rows - chips[a].rows).slice(0, MOST_CHIPS),
  );
  const chipFor = (i: number) => (
    <button
      type="button"
      key={i}
      class={`chip level ${held?.chip === i ? "held" : ""}`}
      data-chip={i}
      title={`${counted(chips[i].rows, "row")}, ${rateName(tree)} ${rate(tree, chips[i].rate)}. Drag it, or press up or down.`}
      style={held?.chip === i ? { translate: `${held.x}px ${held.y}px` } : {}}
      onPointerDown={(event) => lift(i, event)}
      onKeyDown={(event) => {
        const way = { ArrowUp: -1, ArrowDown: 1 }[event.key];
        if (!way) return;
        event.preventDefault();
        put(i, Math.max(placed[i] + way, 0));
      }}
    >
      <span class="line">
        <span class={chips[i].level === null ? "blank" : "cut"}>{chips[i].level ?? "blank"}</span>
        <span class="soft">{count(chips[i].rows)}</span>
      </span>
      <Bar of={chips[i]} />
    </button>
  );
  return (
    <>
      <div class="groups scroll" ref={ref}>
        {[...members, []].map((own, branch) => {
          const hidden = own.filter((i) => !shown.has(i)).length;
          const fresh = branch === members.length;
          return (
            <div
              key={branch}
              class={`group ${fresh ? "fresh" : ""} ${held?.over === branch ? "over" : ""}`}
            >
              <span class="soft">{fresh ? "Drag a value here for a new branch" : branch + 1}</span>
              <div class="row wrap">
                {own.filter((i) => shown.has(i)).map(chipFor)}
                {hidden > 0 && <span class="soft">and {count(hidden)} more</span>}
              </div>
            </div>
          );
        })}
      </div>
      <div class="row wrap padded">
        {chips.length <= MOST_BRANCHES ? (
          <Button onClick={() => setPlaced([...chips.keys()])}>A branch for each</Button>
        ) : (
          <input
            type="search"
            placeholder="Find a value"
            aria-label="Find a value"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        )}
        {data.blanks > 0 && (
          <Check checked={shared} set={setShared}>
            share blanks among the branches
          </Check>
        )}
      </div>
      <Trial
        {...{ settings, replaces }}
        wish={
          groups.length > 1
            ? { column, groups, blank: shared ? "fractional" : null }
            : "Drag a value to a second branch."
        }
        blank={data.blanks > 0 ? undefined : data.blank}
        branches={groups.length}
      />
    </>
  );
}
