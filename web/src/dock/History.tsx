import { counted } from "../format";
import { useBench, useQuery } from "../hooks";
import { Answered, Button } from "../parts/controls";
import type { Work } from "../types";

interface Steps {
  steps: { summary: string; leaves: number; code: string }[];
  script: string;
}

const MOST_SHOWN = 20_000;

export function History({ work }: { work: Work }) {
  const { client } = useBench();
  const copy = (script: string) =>
    Promise.resolve()
      .then(() => navigator.clipboard.writeText(script))
      .then(() => client.say("info", "The script is on the clipboard."))
      .catch(() =>
        client.say("error", "The browser keeps the clipboard closed. Use Export instead."),
      );
  return (
    <Answered answer={useQuery<Steps>("history")} class="history">
      {({ steps, script }) => (
        <>
          <ol class="scroll" aria-label="Steps">
            {steps.map(({ summary, leaves, code }, step) => (
              <li
                key={step}
                class={step === work.position ? "marked" : step > work.position ? "soft" : ""}
              >
                <Button
                  class="quiet"
                  title={code || summary}
                  onClick={() => client.edit("jump", { step })}
                >
                  <span class="soft">{step}</span>
                  <span class="cut grow">{summary}</span>
                  <span class="soft">{counted(leaves, "leaf", "leaves")}</span>
                </Button>
              </li>
            ))}
          </ol>
          <div class="script">
            <Button onClick={() => copy(script)}>Copy as Python</Button>
            <pre class="scroll">
              {script.length > MOST_SHOWN ? `${script.slice(0, MOST_SHOWN)}…` : script}
            </pre>
          </div>
        </>
      )}
    </Answered>
  );
}
