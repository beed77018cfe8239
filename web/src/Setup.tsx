import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "./client";
import { count, counted, percent } from "./format";
import { Button, NumberBox, Select } from "./parts/controls";
import { IconButton } from "./parts/Icon";
import { Reading } from "./Reading";
import { Brand } from "./Start";
import type { SetupColumn, Setup as Table } from "./types";

type Kind = string | string[];

const MOST_LISTED = 300;
const ROLES: [string, string][] = [
  ["use", "use"],
  ["drop", "leave out"],
  ["weight", "row weight"],
];

function KindEditor({
  column,
  kind,
  set,
}: {
  column: SetupColumn;
  kind: Kind;
  set(kind: Kind): void;
}) {
  const isText = column.distinct !== null;
  const offered = [column.kind, "nominal", ...(isText ? ["numeric"] : [])];
  if (column.kind === "numeric" || column.levels.length) offered.push("ordered");
  const earlier = (levels: string[], i: number) =>
    set([...levels.slice(0, i - 1), levels[i], levels[i - 1], ...levels.slice(i + 1)]);
  return (
    <>
      <Select
        bare
        label={`Kind of ${column.name}`}
        value={Array.isArray(kind) ? "ordered" : kind}
        options={[...new Set(offered)]}
        choose={(own) => set(own === "ordered" && isText ? column.levels : own)}
      />
      {Array.isArray(kind) && (
        <div class="row wrap">
          {kind.map((level, i) => (
            <span class="chip" key={level}>
              {i > 0 && (
                <IconButton
                  name="left"
                  label={`Put ${level} earlier`}
                  onClick={() => earlier(kind, i)}
                />
              )}
              {level}
            </span>
          ))}
        </div>
      )}
    </>
  );
}

export function Setup({
  client,
  setup,
  theme,
}: {
  client: Client;
  setup: Table;
  theme: ComponentChildren;
}) {
  const { columns, wanted } = setup;
  const share = (given: number | number[] | undefined, usual: number) =>
    Array.isArray(given) ? Math.round((100 * given.length) / setup.rows) / 100 : (given ?? usual);
  const [form, setForm] = useState({
    target: wanted.target ?? columns[columns.length - 1].name,
    task: wanted.task,
    holdout: wanted.holdout ?? 0.3,
    test: wanted.test ?? 0,
    weight: wanted.weight ?? null,
    drop: wanted.drop ?? [],
    kinds: wanted.kinds ?? {},
  });
  const [filter, setFilter] = useState("");
  const change = (changes: Partial<typeof form>) => setForm({ ...form, ...changes });
  const { target, weight, drop, kinds } = form;
  const task = form.task ?? columns.find(({ name }) => name === target)?.task ?? "classification";
  const aim = (name: string) => change({ target: name, task: undefined });
  const roleOf = (name: string) =>
    name === weight ? "weight" : drop.includes(name) ? "drop" : "use";
  const setRole = (name: string, role: string) =>
    change({
      weight: role === "weight" ? name : weight === name ? null : weight,
      drop: [...drop.filter((other) => other !== name), ...(role === "drop" ? [name] : [])],
    });
  const begin = () => {
    const changed = columns
      .filter(
        ({ name, kind }) =>
          name !== target &&
          roleOf(name) === "use" &&
          Object.hasOwn(kinds, name) &&
          // A column that was asked for as text has been read so, and must stay so.
          (kinds[name] !== kind || Object.hasOwn(wanted.kinds ?? {}, name)),
      )
      .map(({ name }) => [name, kinds[name]]);
    const { holdout, test } = form;
    client.edit("begin", {
      setup: {
        ...{ target, task, holdout, test },
        weight: weight === target ? null : weight,
        drop: drop.filter((name) => name !== target),
        settings: { kinds: changed.length ? Object.fromEntries(changed) : null },
      },
    });
  };
  const listed = columns.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  const percentBox = (label: string, name: "holdout" | "test") => (
    <span class="field">
      <span>{label}</span>
      <NumberBox
        label={`${label}, percent`}
        value={Number((share(form[name], 0) * 100).toPrecision(9))}
        set={(value) => change({ [name]: value / 100 })}
      />
      %
    </span>
  );
  return (
    <>
      <header class="toolbar">
        <Brand />
        <span class="grow" />
        {theme}
      </header>
      <main class="sheet">
        <div class="narrow">
          <h1 class="cut">{setup.name}</h1>
          <p class="soft">
            {counted(setup.rows, "row")}, {counted(columns.length, "column")}. Check how each column
            was read, and pick what to predict.
          </p>
          <Reading client={client} />
          <div class="plan row wrap">
            <Select
              label="Predict"
              value={target}
              options={columns.map(({ name }) => name)}
              choose={aim}
            />
            <Select
              label="as"
              value={task}
              options={[
                ["classification", "classes"],
                ["regression", "a number"],
              ]}
              choose={(own) => change({ task: own })}
            />
            {percentBox("Hold out", "holdout")}
            {percentBox("Seal for a test", "test")}
            <span class="grow" />
            <Button onClick={() => client.edit("set_up", { again: false })}>Back</Button>
            <Button class="primary" onClick={begin} disabled={client.editing > 0}>
              Start
            </Button>
          </div>
          {columns.length > 30 && (
            <input
              type="search"
              placeholder="Find a column"
              aria-label="Find a column"
              onInput={(event) => setFilter(event.currentTarget.value)}
            />
          )}
          <table class="columns">
            <thead>
              <tr>
                <th>Target</th>
                <th>Column</th>
                <th>Kind</th>
                <th class="end">Blanks</th>
                <th>Values</th>
                <th>Role</th>
              </tr>
            </thead>
            <tbody>
              {listed.slice(0, MOST_LISTED).map((column) => {
                const { name } = column;
                const kind = Object.hasOwn(kinds, name) ? kinds[name] : column.kind;
                return (
                  <tr
                    key={name}
                    class={name === target ? "marked" : roleOf(name) === "drop" ? "soft" : ""}
                  >
                    <td>
                      <input
                        type="radio"
                        name="target"
                        aria-label={`Predict ${name}`}
                        checked={name === target}
                        onChange={() => aim(name)}
                      />
                    </td>
                    <th class="cut" title={name}>
                      {name}
                    </th>
                    <td>
                      {name === target ? (
                        column.kind
                      ) : (
                        <KindEditor
                          column={column}
                          kind={kind}
                          set={(own) => change({ kinds: { ...kinds, [name]: own } })}
                        />
                      )}
                    </td>
                    <td class={column.blanks ? "end" : "end soft"}>
                      {column.blanks
                        ? `${count(column.blanks)} (${percent(column.blanks / setup.rows, 0)})`
                        : "none"}
                    </td>
                    <td class="cut soft values" title={column.sample.join(", ")}>
                      {column.distinct ? `${counted(column.distinct, "level")}: ` : ""}
                      {column.sample.join(", ")}
                    </td>
                    <td>
                      {name === target ? (
                        "target"
                      ) : (
                        <Select
                          bare
                          label={`Role of ${name}`}
                          value={roleOf(name)}
                          options={ROLES}
                          choose={(role) => setRole(name, role)}
                        />
                      )}
                    </td>
                  </tr>
                );
              })}
            </tbody>
          </table>
          {listed.length > MOST_LISTED && (
            <p class="soft">
              Search to find the other {count(listed.length - MOST_LISTED)} columns.
            </p>
          )}
        </div>
      </main>
    </>
  );
}
