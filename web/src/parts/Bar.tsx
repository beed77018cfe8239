import { colour, count, counted, rate, rateName, shade } from "../format";
import { useBench } from "../hooks";
import type { Figures, Offer } from "../types";

/** The classes of some rows, the one of interest first; or their mean within the tree's range. */
export function Bar({ of }: { of: Figures }) {
  const { tree, range } = useBench();
  if (!of.rows || of.rate === null) return <span class="bar" />;
  if (tree.positive === null) {
    const part = Math.min(Math.max((of.rate - range[0]) / (range[1] - range[0] || 1), 0), 1);
    return (
      <span class="bar">
        <i style={{ width: `${6 + 94 * part}%`, background: shade(of.rate, range) }} />
      </span>
    );
  }
  const order = [tree.positive, ...[...of.counts.keys()].filter((k) => k !== tree.positive)];
  return (
    <span class="bar">
      {order
        .filter((k) => of.counts[k] > 0)
        .map((k) => (
          <i
            key={k}
            title={`${tree.classes[k]}: ${count(of.counts[k])} of ${count(of.rows)}`}
            style={{ flexGrow: of.counts[k] / of.rows, background: colour(tree, k) }}
          />
        ))}
    </span>
  );
}

export function Swatch({ label }: { label: number }) {
  return <i class="swatch" style={{ background: colour(useBench().tree, label) }} />;
}

/** Returns the classes that some rows have, the commonest first. */
export const commonest = ({ counts }: Figures) =>
  [...counts.keys()].filter((k) => counts[k] > 0).sort((a, b) => counts[b] - counts[a]);

function Tally({ of }: { of: Figures }) {
  const { tree } = useBench();
  if (tree.classes.length > 2) {
    return (
      <>
        <span class="line">
          {commonest(of)
            .slice(0, 3)
            .map((k) => (
              <span key={k} class="row tight" title={tree.classes[k]}>
                <Swatch label={k} /> {count(of.counts[k])}
              </span>
            ))}
        </span>
        <b>of {count(of.rows)}</b>
      </>
    );
  }
  return (
    <>
      <span class="soft">
        {tree.positive === null
          ? counted(of.rows, "row")
          : `${count(of.counts[tree.positive])} of ${count(of.rows)}`}
      </span>
      <b title={rateName(tree)}>{rate(tree, of.rate)}</b>
    </>
  );
}

const MOST_BRANCHES = 12;

/** The branches that a split would make. */
export function Branches({ offer }: { offer: Offer }) {
  const rest = offer.branches.length - MOST_BRANCHES;
  return (
    <div class="branches">
      {offer.branches.slice(0, MOST_BRANCHES).map((branch, i) => (
        <div class="branch" key={i}>
          <span class="clamp" title={branch.label}>
            {branch.label}
          </span>
          <Bar of={branch} />
          <Tally of={branch} />
        </div>
      ))}
      {rest > 0 && <div class="soft">and {rest} more branches</div>}
    </div>
  );
}
