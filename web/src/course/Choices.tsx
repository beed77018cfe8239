import { useBench, useQuery } from "../hooks";
import { Answered, Button } from "../parts/controls";
import { Working } from "../side/Working";

interface Listing {
  heading: string[];
  rows: [string, ...number[]][];
}

/** The columns that can split the selected node, with their scores side by side. */
export function Choices({ label }: { label: string }) {
  const { client, at } = useBench();
  const answer = useQuery<Listing>("choices", { at });
  return (
    <section class="choices body" aria-label="Columns">
      <h3 class="cut" title={label}>
        Split: {label}
      </h3>
      <Answered answer={answer} class="scroll">
        {({ heading, rows }) =>
          rows.length ? (
            <table class="grid">
              {heading.length > 0 && (
                <thead>
                  <tr>
                    {["column", ...heading, ""].map((own) => (
                      <th key={own}>{own}</th>
                    ))}
                  </tr>
                </thead>
              )}
              <tbody>
                {rows.map(([column, ...scores]) => (
                  <tr key={column}>
                    <th>{column}</th>
                    {scores.map((score, i) => (
                      <td key={i}>{score?.toFixed(4)}</td>
                    ))}
                    <td>
                      <span class="row tight">
                        {heading.length > 0 && <Working column={column} />}
                        <Button
                          aria-label={`Split by ${column}`}
                          onClick={() => client.edit("split", { at, wish: { column } })}
                        >
                          Split
                        </Button>
                      </span>
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          ) : (
            <p class="empty">These rows agree, so there is nothing to split.</p>
          )
        }
      </Answered>
    </section>
  );
}
