import { scaleLinear } from "d3-scale";
import { line } from "d3-shape";
import { useMemo } from "preact/hooks";
import { colour, shade, snap } from "../format";
import { follow, useBench, useSize } from "../hooks";
import { Axes, ticksOf } from "../parts/Axes";
import type { Numbers } from "./Cuts";

const [HIGH, LEFT, RIGHT, TOP, BOTTOM] = [204, 54, 22, 26, 20];

interface Props {
  data: Numbers;
  cuts: number[];
  move(place: number, value: number): void;
  add(value: number): void;
}

/** A column's rows by class, the score of one cut at each place, and cuts to drag. */
export function Histogram({ data, cuts, move, add }: Props) {
  const { tree } = useBench();
  const [ref, { width }] = useSize<HTMLDivElement>();
  const { bars, curve, step } = data;
  const [low, high] = [bars[0].from, bars[bars.length - 1].to];
  const x = scaleLinear([low, high], [LEFT, width - RIGHT]).clamp(true);
  const backdrop = useMemo(() => {
    const y = scaleLinear([0, Math.max(...bars.map((bar) => bar.rows))], [HIGH - BOTTOM, TOP]).nice(
      3,
    );
    const score = scaleLinear([0, Math.max(...curve.map((point) => point[1])) || 1], y.range());
    const means = bars.flatMap((bar) => bar.rate ?? []);
    const order = [...tree.classes.keys()].sort(
      (a, b) => Number(b === tree.positive) - Number(a === tree.positive),
    );
    const layers = (bar: Numbers["bars"][0]): [number, string][] =>
      tree.positive === null
        ? [[bar.rows, shade(bar.rate ?? 0, [Math.min(...means), Math.max(...means)])]]
        : order.map((k) => [bar.counts[k], colour(tree, k)]);
    return (
      <g>
        <Axes
          x={x}
          y={y}
          xTicks={data.ticks ?? ticksOf(x, 5)}
          yTicks={ticksOf(y, 3).filter(([value]) => value % 1 === 0)}
        />
        {bars.map((bar) => {
          let below = 0;
          return layers(bar).map(([rows, fill], i) => {
            below += rows;
            const wide = Math.max(x(bar.to) - x(bar.from) - 1, 1);
            return (
              rows > 0 && (
                <rect
                  key={i}
                  x={x(bar.from) + 0.5}
                  y={y(below)}
                  width={wide}
                  height={y(0) - y(rows)}
                  fill={fill}
                />
              )
            );
          });
        })}
        <path class="halo" d={line()(curve.map(([at, gain]) => [x(at), score(gain)])) ?? ""} />
        <path class="curve" d={line()(curve.map(([at, gain]) => [x(at), score(gain)])) ?? ""} />
        <g class="axes" transform={`translate(${width - RIGHT - 104} 7)`}>
          <path class="curve" d="M0 0h14" />
          <text x={18} dy="0.33em">
            score of one cut
          </text>
        </g>
      </g>
    );
  }, [data, width]);
  const valueAt = ({ clientX }: MouseEvent) =>
    snap(x.invert(clientX - (ref.current?.getBoundingClientRect().left ?? 0)), step);
  const drag = (place: number, event: PointerEvent) => {
    event.stopPropagation();
    follow((moved) => move(place, valueAt(moved)));
  };
  const press = (event: PointerEvent) => {
    const value = valueAt(event);
    if (event.shiftKey || !cuts.length) return add(value);
    const gaps = cuts.map((cut) => Math.abs(cut - value));
    const nearest = gaps.indexOf(Math.min(...gaps));
    move(nearest, value);
    drag(nearest, event);
  };
  return (
    <div ref={ref} class="histogram" style={{ height: `${HIGH}px` }}>
      {width > 0 && (
        <svg
          width={width}
          height={HIGH}
          onPointerDown={press}
          role="group"
          aria-label={`Histogram of ${data.column}`}
        >
          {backdrop}
          {cuts.map((cut, place) => (
            <g
              key={place}
              class="handle"
              transform={`translate(${x(cut)} 0)`}
              role="slider"
              tabindex={0}
              aria-label={`Handle of cut ${place + 1}`}
              aria-valuenow={cut}
              aria-valuemin={low}
              aria-valuemax={high}
              onPointerDown={(event) => drag(place, event)}
              onKeyDown={(event) => {
                const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
                if (way) move(place, snap(cut + way * step * (event.shiftKey ? 10 : 1), step));
              }}
            >
              <rect x={-9} y={TOP - 12} width={18} height={HIGH - BOTTOM - TOP + 12} />
              <line y1={TOP - 4} y2={HIGH - BOTTOM} />
              <circle cy={TOP - 5} r={6} />
            </g>
          ))}
        </svg>
      )}
    </div>
  );
}
