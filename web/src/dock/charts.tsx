import { scaleLinear, scaleLog } from "d3-scale";
import { line } from "d3-shape";
import { counted, number, percent, short } from "../format";
import { useBench } from "../hooks";
import { Axes, type Tick, ticksOf } from "../parts/Axes";
import type { SetScore } from "../types";

export interface Size {
  ccp_alpha: number | null;
  leaves: number;
  training_error: number;
  error?: number;
}

const [WIDE, HIGH, LEFT, RIGHT, TOP, BOTTOM] = [260, 176, 44, 16, 8, 34];
const ACROSS = [LEFT, WIDE - RIGHT];
const UP = [HIGH - BOTTOM, TOP];
const whole = (share: number) => percent(share, 0);

function Caption({ text }: { text: string }) {
  return (
    <text class="caption" x={(LEFT + WIDE - RIGHT) / 2} y={HIGH - 4} text-anchor="middle">
      {text}
    </text>
  );
}

export function Key({ sets }: { sets: string[] }) {
  return sets.map((name) => (
    <span key={name} class="key">
      <svg width={16} height={6} aria-hidden="true">
        <path class={`series ${name}`} d="M0 3h16" />
      </svg>
      {name}
    </span>
  ));
}

/** The share of the class that is found, against the share of other rows or of all rows. */
export function Found({
  sets,
  against,
  caption,
}: {
  sets: SetScore[];
  against: "others" | "taken";
  caption: string;
}) {
  const [x, y] = [scaleLinear([0, 1], ACROSS), scaleLinear([0, 1], UP)];
  return (
    <svg viewBox={`0 0 ${WIDE} ${HIGH}`} role="img" aria-label={`Found against ${caption}`}>
      <Axes x={x} y={y} xTicks={ticksOf(x, 2, whole)} yTicks={ticksOf(y, 2, whole)} />
      <line class="chance" x1={x(0)} y1={y(0)} x2={x(1)} y2={y(1)} />
      {sets.map(
        ({ set, curve }) =>
          curve && (
            <path
              key={set}
              class={`series ${set}`}
              d={line()(curve.found.map((found, i) => [x(curve[against][i]), y(found)])) ?? ""}
            />
          ),
      )}
      <Caption text={caption} />
    </svg>
  );
}

/** The error of each nested subtree. A click takes that subtree. */
export function Sizes({ sizes }: { sizes: Size[] }) {
  const { client, tree } = useBench();
  const [most, least] = [sizes[0].leaves, sizes[sizes.length - 1].leaves];
  const x = (most > 20 * least ? scaleLog : scaleLinear)(
    [least - (most > least ? 0 : 1), most + (most > least ? 0 : 1)],
    ACROSS,
  );
  const errors = sizes.flatMap((size) => [size.training_error, size.error ?? size.training_error]);
  const y = scaleLinear([Math.min(...errors) * 0.95, Math.max(...errors) * 1.05 || 1], UP).nice(4);
  const shown =
    tree.positive === null || tree.costs.length
      ? number
      : (error: number) => percent(+error.toFixed(3), (error * 100) % 1 > 1e-6 ? 1 : 0);
  const round = (value: number) =>
    value % 1 === 0 && (most <= 20 * least || /^[13]0*$/.test(String(value)));
  const xTicks: Tick[] = ticksOf(x, 5).filter(([value]) => round(value));
  const series = (name: "training_error" | "error") =>
    line()(sizes.map((size) => [x(size.leaves), y(size[name] ?? 0)])) ?? "";
  const held = sizes[0].error !== undefined;
  return (
    <svg viewBox={`0 0 ${WIDE} ${HIGH}`} role="group" aria-label="Error against size">
      <Axes x={x} y={y} xTicks={xTicks} yTicks={ticksOf(y, 4, shown === number ? short : shown)} />
      <path class="series training" d={series("training_error")} />
      {held && <path class="series holdout" d={series("error")} />}
      {sizes.map((size, i) => {
        const pick = () => client.edit("pick", { price: size.ccp_alpha });
        const [right, left] = [i - 1, i + 1].map((other) =>
          sizes[other] ? (x(sizes[other].leaves) + x(size.leaves)) / 2 : undefined,
        );
        const from = left ?? x(size.leaves) - 8;
        const about = `${counted(size.leaves, "leaf", "leaves")}: training ${shown(size.training_error)}${held ? `, holdout ${shown(size.error ?? 0)}` : ""}`;
        return (
          <g
            key={size.leaves}
            class={size.leaves === tree.leaves ? "pick present" : "pick"}
            role="button"
            tabindex={0}
            aria-label={about}
            onClick={pick}
            onKeyDown={(event) => event.key === "Enter" && pick()}
          >
            <title>{about}</title>
            <rect
              x={from}
              width={(right ?? x(size.leaves) + 8) - from}
              y={TOP}
              height={UP[0] - TOP}
            />
            <circle
              cx={x(size.leaves)}
              cy={y(size.error ?? size.training_error)}
              r={size.leaves === tree.leaves ? 4.5 : sizes.length > 40 ? 1.2 : 2.8}
            />
          </g>
        );
      })}
      <Caption text="leaves; click to take a subtree" />
    </svg>
  );
}
