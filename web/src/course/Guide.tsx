import { useState } from "preact/hooks";
import { useBench, useQuery } from "../hooks";
import { Answered, Button, Select } from "../parts/controls";
import { Grid } from "../parts/Grid";
import { numbered } from "./Contents";
import { Goals } from "./Goals";
import { Prose } from "./Prose";
import type { Course, Page } from "./types";

/** A page's text, with what there is to try and its live table. */
export function Guide({ course, page, step }: { course: Course; page: Page; step(): void }) {
  const { client, tree, select } = useBench();
  const [label, ...options] = page.knob;
  const [knob, setKnob] = useState(options[0] ?? "");
  const [tried, setTried] = useState(-1);
  const answer = useQuery<string[][]>("readout", page.readout ? { knob } : null);
  const attempt = async (place: number) => {
    await client.edit("try_out", { place });
    setTried(place);
    select("");
  };
  return (
    <article class="guide" aria-label="The lesson">
      <div class="scroll text">
        <span class="kicker">{numbered(course, page.id)}</span>
        <h1>{page.title}</h1>
        {page.text.map((own, i) => (
          <Prose key={i} of={own} />
        ))}
        {page.goals.length > 0 && <Goals page={page} />}
      </div>
      {(page.task.length > 0 || page.readout) && (
        <div class="task">
          {page.task.map((own, i) => (
            <Prose key={i} of={own} />
          ))}
          {(page.tries.length > 0 || page.parts.steps || label) && (
            <div class="row wrap">
              {page.tries.map((own, place) => (
                <Button key={own} aria-pressed={place === tried} onClick={() => attempt(place)}>
                  {own}
                </Button>
              ))}
              {page.parts.steps && (
                <Button onClick={step}>{tree.leaves > 1 ? "Next split" : "First split"}</Button>
              )}
              {label && <Select {...{ label, options }} value={knob} choose={setKnob} />}
            </div>
          )}
          {page.readout && (
            <Answered answer={answer} class="readout">
              {(cells) => cells.length > 0 && <Grid cells={cells} label="Results" />}
            </Answered>
          )}
        </div>
      )}
    </article>
  );
}
