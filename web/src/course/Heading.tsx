import type { ComponentChildren } from "preact";
import { useBench } from "../hooks";
import { Button } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { Brand } from "../Start";
import { UndoRedo } from "../Toolbar";
import type { Work } from "../types";
import type { Course } from "./types";

interface Props {
  course: Course;
  work: Work;
  theme: ComponentChildren;
}

/** The course's toolbar. */
export function Heading({ course: { contents, page }, work, theme }: Props) {
  const { client } = useBench();
  const place = contents.findIndex(({ id }) => id === page?.id);
  const turn = (to: number) => client.edit("turn", { page: contents[to]?.id ?? "" });
  return (
    <header class="toolbar">
      <Brand />
      <Button class="quiet" onClick={() => turn(-1)}>
        Contents
      </Button>
      <span class="trail" aria-hidden="true">
        {contents.map(({ id, done }) => (
          <i key={id} class={id === page?.id ? "here" : done ? "past" : ""} />
        ))}
      </span>
      <span class="grow" />
      <UndoRedo work={work} />
      <Button onClick={() => client.edit("reset")}>Reset</Button>
      <Button onClick={() => turn(place - 1)}>
        <Icon name="left" /> Back
      </Button>
      <Button
        class={page?.reached === page?.goals.length ? "primary" : ""}
        onClick={() => turn(place + 1)}
      >
        {place + 1 < contents.length ? "Next" : "Finish"} <Icon name="right" />
      </Button>
      {theme}
    </header>
  );
}
