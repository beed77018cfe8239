import { useState } from "preact/hooks";
import type { Client } from "./client";
import { Button } from "./parts/controls";
import { Fields } from "./parts/Fields";

/** What the reader decided about a file, or why it could not, and the options that override it. */
export function Reading({ client }: { client: Client }) {
  const reading = client.state?.desk?.reading;
  const [values, setValues] = useState(reading?.values ?? {});
  if (!reading) return null;
  return (
    <div class="reading">
      {reading.error && (
        <p class="wrong" role="alert">
          {reading.error}
        </p>
      )}
      {reading.notes.map((note) => (
        <p class="soft" key={note}>
          {note}
        </p>
      ))}
      <details open={Boolean(reading.error)}>
        <summary>Read it another way</summary>
        <Fields listed={reading.fields} {...{ values, setValues }} unset="as it fits" />
        <Button onClick={() => client.edit("reread", { options: values })}>Read again</Button>
      </details>
    </div>
  );
}
