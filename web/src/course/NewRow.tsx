import { useEffect, useState } from "preact/hooks";
import { percent } from "../format";
import { useBench, useQuery } from "../hooks";
import { Select } from "../parts/controls";

interface Scored {
  fields: { name: string; levels: string[]; value: string }[];
  error?: string;
  prediction?: string;
  chance?: number;
  reason?: string;
  at?: string;
}

const UNSEEN = "a new value";

/** A made-up row, and what the tree says of it. Once it is changed, its way is lit. */
export function NewRow() {
  const { select } = useBench();
  const [cells, setCells] = useState<Record<string, string>>({});
  const { data, fresh } = useQuery<Scored>("new_row", { cells });
  const [following, setFollowing] = useState(false);
  useEffect(() => {
    if (!fresh || !following) return;
    if (data?.at !== undefined) select(data.at);
    setFollowing(false);
  }, [fresh, following]);
  const set = (name: string, value: string) => {
    setCells({ ...cells, [name]: value });
    setFollowing(true);
  };
  return (
    <section class="new-row body" aria-label="A new row" data-fresh={fresh}>
      <h3>A new row</h3>
      <div class="scroll">
        {data?.fields.map(({ name, levels, value }) =>
          levels.length ? (
            <Select
              key={name}
              label={name}
              value={cells[name] ?? value}
              options={[...levels, UNSEEN, ["", "blank"]]}
              choose={(own) => set(name, own)}
            />
          ) : (
            <label class="field" key={name}>
              <span>{name}</span>
              <input
                value={cells[name] ?? value}
                onInput={(event) => set(name, event.currentTarget.value)}
              />
            </label>
          ),
        )}
      </div>
      <p role="status" title={data?.reason}>
        {data?.error ?? (
          <>
            The tree says <b>{data?.prediction}</b>{" "}
            <span class="soft">{percent(data?.chance, 0)}</span>
          </>
        )}
      </p>
    </section>
  );
}
