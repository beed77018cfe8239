import type { ComponentChildren } from "preact";
import type { Client } from "../client";
import { Button } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { Brand } from "../Start";
import type { Course } from "./types";

/** Says "Lesson 3" or "Exercise 2". */
export function numbered({ contents }: Course, id: string) {
  const { exercise } = contents.find((own) => own.id === id) ?? contents[0];
  const place = contents.filter((own) => own.exercise === exercise).findIndex((o) => o.id === id);
  return `${exercise ? "Exercise" : "Lesson"} ${place + 1}`;
}

interface Props {
  client: Client;
  course: Course;
  theme: ComponentChildren;
}

export function Contents({ client, course, theme }: Props) {
  const done = course.contents.filter((own) => own.done).length;
  return (
    <>
      <header class="toolbar">
        <Brand />
        <span class="grow" />
        {theme}
      </header>
      <main class="sheet">
        <div class="narrow syllabus">
          <h1>Decision trees, by hand</h1>
          <p class="soft">
            Every tree here is live, and every figure is worked out from the rows. You have done{" "}
            {done} of {course.contents.length} pages.
          </p>
          <div class="contents">
            {course.contents.map(({ id, title, exercise, done }) => (
              <Button
                key={id}
                class={exercise ? "exercise" : ""}
                onClick={() => client.edit("turn", { page: id })}
              >
                <span class="soft">{numbered(course, id)}</span>
                <b class="grow">{title}</b>
                {done && (
                  <span class="done" role="img" aria-label="done">
                    <Icon name="tick" />
                  </span>
                )}
              </Button>
            ))}
          </div>
          <p class="soft credits">
            The marketing table comes from the decisiontrees.net tutorial. The drawn split and the
            rule example come from Witten and Frank, <i>Data Mining</i> (2005). The flowers are R.
            A. Fisher's, the loans Hans Hofmann's, and the concrete I-Cheng Yeh's.
          </p>
        </div>
      </main>
    </>
  );
}
