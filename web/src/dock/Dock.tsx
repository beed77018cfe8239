import { useState } from "preact/hooks";
import { count, number, percent } from "../format";
import { follow, useBench, useQuery } from "../hooks";
import { Tabs } from "../parts/controls";
import { Icon, IconButton } from "../parts/Icon";
import type { RuleChoice, SetScore, Work } from "../types";
import { History } from "./History";
import { Performance } from "./Performance";
import { Rows } from "./Rows";
import { Rules } from "./Rules";
import { Segments } from "./Segments";

const TABS = ["Rows", "Segments", "Rules", "Performance", "History"];

function Headline({ work }: { work: Work }) {
  const { data, fresh } = useQuery<SetScore[]>("score");
  if (!data) return null;
  const classes = data[0].accuracy !== undefined;
  return (
    <span class="headline" role="status" aria-busy={!fresh}>
      <span class="soft">{classes ? "accuracy" : "RMSE"}</span>
      {data.map((own) => (
        <span
          key={own.set}
          title={classes ? `${count(own.correct)} correct, ${count(own.incorrect)} incorrect` : ""}
        >
          {own.set} <b>{classes ? percent(own.accuracy) : number(own.rmse)}</b>
          {classes && data.length < 3 && (
            <span class="soft tally">
              {" "}
              {count(own.correct)} ✓ {count(own.incorrect)} ✗
            </span>
          )}
        </span>
      ))}
      {work.caveats.length > 0 && (
        <span
          class="caveat"
          role="img"
          aria-label="A score may be too good"
          title={work.caveats.join(" ")}
        >
          <Icon name="warn" />
        </span>
      )}
    </span>
  );
}

interface Props {
  work: Work;
  row: number | null;
  setRow(row: number | null): void;
  rule: RuleChoice | null;
  setRule(rule: RuleChoice | null): void;
}

export function Dock({ work, row, setRow, rule, setRule }: Props) {
  const { parts } = useBench();
  const names = parts?.dock ?? TABS;
  const [list, setList] = useState({ kind: "leaves", text: "" });
  const [tab, setTab] = useState(names[0]);
  const [open, setOpen] = useState(true);
  const [chosenHeight, setHeight] = useState<number>();
  const height = chosenHeight ?? (["Performance", "Rules"].includes(tab) ? 250 : 190);
  const resize = (start: PointerEvent) =>
    open && follow((event) => setHeight(Math.max(height + start.clientY - event.clientY, 90)));
  const choose = (name: typeof tab) => {
    setTab(name);
    setOpen(true);
  };
  return (
    <section class="dock" aria-label="Details">
      {!parts && <div class="grip" onPointerDown={resize} />}
      <div class="row bar-of-tabs">
        <Tabs names={names} chosen={open ? tab : null} choose={choose} />
        <span class="grow" />
        <Headline work={work} />
        {!parts && (
          <IconButton
            name={open ? "down" : "up"}
            label={open ? "Hide the details" : "Show the details"}
            onClick={() => setOpen(!open)}
          />
        )}
      </div>
      {open && (
        <div class="body" role="tabpanel" style={parts ? {} : { height: `${height}px` }}>
          {tab === "Rows" && <Rows {...{ work, row, setRow, rule, setRule }} />}
          {tab === "Rules" && (
            <Rules {...{ list, setList, rule, setRule }} showRows={() => setTab("Rows")} />
          )}
          {tab === "Segments" && <Segments work={work} />}
          {tab === "Performance" && <Performance work={work} />}
          {tab === "History" && <History work={work} />}
        </div>
      )}
    </section>
  );
}
