import type { ComponentChildren } from "preact";
import type { Client } from "./client";
import { counted } from "./format";
import { Button } from "./parts/controls";
import { Icon, IconButton } from "./parts/Icon";
import { Reading } from "./Reading";
import type { Desk } from "./types";

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Brand() {
  return (
    <span class="brand">
      <Icon name="logo" /> <span>Treewright</span>
    </span>
  );
}

export function DropZone({ client, children }: { client: Client; children: ComponentChildren }) {
  return (
    <label class="drop">
      <input
        type="file"
        aria-label="Choose a file"
        onChange={async ({ currentTarget: input }) => {
          if (input.files?.length) await client.edit("upload", {}, input.files[0]);
          input.value = "";
        }}
      />
      <Icon name="file" />
      {children}
    </label>
  );
}

export function Start({
  client,
  desk,
  theme,
}: {
  client: Client;
  desk: Desk;
  theme: ComponentChildren;
}) {
  const forget = (id: string, name: string) =>
    confirm(`Delete this work on ${name}? That cannot be undone.`) &&
    client.edit("forget", { name: id });
  return (
    <>
      <header class="toolbar">
        <Brand />
        <span class="grow" />
        {theme}
      </header>
      <main class="sheet">
        <div class="narrow">
          <h1>Build a tree that you can explain</h1>
          <p class="soft">Make any split by hand, and let an algorithm do the rest.</p>
          <DropZone client={client}>
            <b>
              {desk.waitingFor
                ? `This work was made from ${desk.waitingFor}. Drop that table here, or choose it.`
                : "Drop a table here, or choose one"}
            </b>
            <span class="soft">
              CSV, Excel, SPSS, SAS, Stata, Parquet and more; or a saved tree, or saved work. It
              stays on this computer.
            </span>
          </DropZone>
          <Reading client={client} />
          {desk.waitingFor && (
            <Button onClick={() => client.edit("close")}>Open something else</Button>
          )}
          <h2>Examples</h2>
          <div class="tiles">
            {desk.examples.map(({ name, target, credit }) => (
              <Button key={name} class="tile" onClick={() => client.edit("example", { name })}>
                <b>{name}</b>
                <span>Predicts {target}</span>
                <small class="soft">{credit}</small>
              </Button>
            ))}
          </div>
          <p class="soft">
            New to trees? <code>treewright learn</code> opens a short course.
          </p>
          {desk.recent.length > 0 && <h2>Your work</h2>}
          {desk.recent.map((work) => (
            <div class="recent" key={work.id}>
              <Button class="quiet" onClick={() => client.edit("resume", { name: work.id })}>
                <b class="cut">{work.name}</b>
                <span class="cut grow">
                  {work.target}, {counted(work.steps, "step")}
                </span>
                <span class="soft">{when.format(work.when * 1000)}</span>
              </Button>
              <IconButton
                name="close"
                label={`Delete this work on ${work.name}`}
                onClick={() => forget(work.id, work.name)}
              />
            </div>
          ))}
        </div>
      </main>
    </>
  );
}
