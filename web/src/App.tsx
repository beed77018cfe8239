import { useLayoutEffect, useReducer, useState } from "preact/hooks";
import type { Client } from "./client";
import { Contents } from "./course/Contents";
import { Notices, Toasts } from "./Notices";
import { IconButton } from "./parts/Icon";
import { Setup } from "./Setup";
import { Start } from "./Start";
import { Workbench } from "./Workbench";

/** Follows the notebook's theme, or else the system's. */
function startsDark() {
  const light = document.body.dataset.jpThemeLight;
  return light ? light === "false" : matchMedia("(prefers-color-scheme: dark)").matches;
}

export function App({ client, embedded }: { client: Client; embedded: boolean }) {
  const [, redraw] = useReducer((turn: number, _: null) => turn + 1, 0);
  const [dark, setDark] = useState(startsDark);
  const [dropping, setDropping] = useState(false);
  useLayoutEffect(() => {
    client.onChange = () => redraw(null);
  }, []);
  const { state } = client;
  const theme = <IconButton name="theme" label="Light or dark" onClick={() => setDark(!dark)} />;
  const takesFile = (event: DragEvent) =>
    state?.desk && event.dataTransfer?.types.includes("Files");
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: a file can also be chosen by a button
    <div
      class={`app ${embedded ? "embedded" : ""} ${dropping ? "dropping" : ""}`}
      style={{ colorScheme: dark ? "dark" : "light" }}
      onDragOver={(event) => {
        if (!takesFile(event)) return;
        event.preventDefault();
        setDropping(true);
      }}
      onDragLeave={() => setDropping(false)}
      onDrop={(event) => {
        if (!takesFile(event)) return;
        event.preventDefault();
        setDropping(false);
        client.edit("upload", {}, event.dataTransfer?.files[0]);
      }}
    >
      <Notices client={client} />
      {!state ? (
        <p class="empty late">Waiting for Python…</p>
      ) : state.desk?.setup ? (
        <Setup
          key={JSON.stringify([state.desk.setup.name, state.desk.reading?.values])}
          client={client}
          setup={state.desk.setup}
          theme={theme}
        />
      ) : state.tree ? (
        <Workbench
          key={JSON.stringify([
            state.work?.name,
            state.tree.target,
            state.tree.classes,
            state.course?.page?.id,
          ])}
          {...{ client, state, embedded, theme }}
          tree={state.tree}
        />
      ) : state.course ? (
        <Contents client={client} course={state.course} theme={theme} />
      ) : (
        state.desk && <Start client={client} desk={state.desk} theme={theme} />
      )}
      <Toasts client={client} />
    </div>
  );
}
