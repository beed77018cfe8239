import { number } from "../format";

interface Scale {
  (value: number): number;
  range(): number[];
  ticks(count: number): number[];
}

export type Tick = [number, string];

export function ticksOf(
  scale: Scale,
  count: number,
  format: (value: number) => string = tickText,
): Tick[] {
  return scale.ticks(count).map((value) => [value, format(value)]);
}

const tickText = (value: number) =>
  Math.abs(value) >= 1e-4 && Math.abs(value) < 1e4
    ? String(Number(value.toPrecision(12)))
    : number(value);

/** Grid lines and labels for a chart whose scales span its plot. */
export function Axes({
  x,
  y,
  xTicks,
  yTicks,
}: {
  x: Scale;
  y: Scale;
  xTicks: Tick[];
  yTicks: Tick[];
}) {
  const [[left, right], [bottom]] = [x.range(), y.range()];
  return (
    <g class="axes">
      {yTicks.map(([value, text]) => (
        <g key={value} transform={`translate(0 ${y(value)})`}>
          <line x1={left} x2={right} />
          <text x={left - 5} dy="0.33em" text-anchor="end">
            {text}
          </text>
        </g>
      ))}
      <line class="base" x1={left} x2={right} y1={bottom} y2={bottom} />
      {xTicks.map(([value, text]) => (
        <g key={value} transform={`translate(${x(value)} ${bottom})`}>
          <line class="base" y2={3} />
          <text y={14} text-anchor="middle">
            {text}
          </text>
        </g>
      ))}
    </g>
  );
}
