import { useState } from "preact/hooks";
import type { Client } from "./client";
import { useBench, useQuery } from "./hooks";
import { Button, Check, Select } from "./parts/controls";

const OWN = [
  ["report", "Report", "One page for a manager or an auditor"],
  ["model", "Model", "For treewright predict and tw.load"],
  ["rules", "Rules", "One for each leaf, as text"],
  ["text", "Text", "The tree as it is printed"],
];
const SCRIPT = ["script", "Edits", "Python that rebuilds this tree"];

export async function download(client: Client, wanted: object) {
  const file = await client.ask<{ name: string; content: string }>("download", wanted);
  if (!file) return;
  const bytes = Uint8Array.from(atob(file.content), (letter) => letter.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Exports({ close }: { close(): void }) {
  const { client, tree, work } = useBench();
  const { data } = useQuery<{ formats: string[][]; dialects: string[] }>("formats");
  const [dialect, setDialect] = useState("standard");
  const [unspread, setUnspread] = useState(false);
  const take = (what: string) => {
    close();
    download(client, { what, dialect, unspread });
  };
  return (
    <>
      <Select
        label="SQL dialect"
        value={dialect}
        options={data?.dialects ?? [dialect]}
        choose={setDialect}
      />
      {tree.spreads && (
        <Check checked={unspread} set={setUnspread}>
          unspread: send shared blanks down the heaviest branch
        </Check>
      )}
      <div class="exports">
        {[...OWN, ...(work ? [SCRIPT] : []), ...(data?.formats ?? [])].map(
          ([what, name, meaning]) => (
            <Button key={what} class="item" onClick={() => take(what)}>
              <b>{name}</b>
              <small class="soft">{meaning}</small>
            </Button>
          ),
        )}
      </div>
    </>
  );
}
