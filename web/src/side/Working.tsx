import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useBench, useQuery } from "../hooks";
import { Answered, Tabs } from "../parts/controls";
import { Formula } from "../parts/Formula";
import { Grid } from "../parts/Grid";
import { IconButton } from "../parts/Icon";
import type { Settings } from "../types";

interface Worked {
  title: string;
  table: string[][];
  lines: { topic: string; name: string; latex: string }[];
}

interface Props {
  column: string;
  settings?: Settings;
}

function Sheet({ column, settings, close }: Props & { close(): void }) {
  const { at } = useBench();
  const answer = useQuery<Worked>("working", { at, column, settings });
  const topics = [...new Set(answer.data?.lines.map(({ topic }) => topic))];
  const [chosen, choose] = useState<string>();
  const topic = chosen ?? topics[0];
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => ref.current?.showModal(), []);
  return (
    <dialog class="working" ref={ref} onClose={close} aria-label="The working">
      <div class="row">
        <h2 class="grow">{answer.data?.title}</h2>
        <IconButton name="close" label="Close" onClick={() => ref.current?.close()} />
      </div>
      <Answered answer={answer} class="sums">
        {({ table, lines }) => (
          <>
            <div class="scroll">
              <Grid cells={table} label="Rows by branch" />
            </div>
            <div class="body">
              <Tabs names={topics} chosen={topic} choose={choose} />
              <dl class="scroll">
                {lines
                  .filter((line) => line.topic === topic)
                  .map(({ name, latex }, place) => (
                    <div key={`${topic}${place}`}>
                      <dt>{name}</dt>
                      <dd>
                        <Formula latex={latex} large />
                      </dd>
                    </div>
                  ))}
              </dl>
            </div>
          </>
        )}
      </Answered>
    </dialog>
  );
}

/** A button that shows the arithmetic behind a column's candidate at the selected node. */
export function Working(props: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton
        name="sum"
        label={`Show the working for ${props.column}`}
        onClick={() => setOpen(true)}
      />
      {open && <Sheet {...props} close={() => setOpen(false)} />}
    </>
  );
}
