import { scaleLinear } from "d3-scale";
import { useEffect, useRef } from "preact/hooks";
import { colour, shade, snap } from "../format";
import { follow, useBench, useSize } from "../hooks";
import { Axes, ticksOf } from "../parts/Axes";
import type { Point } from "../types";

interface Axis {
  name: string;
  low: number;
  high: number;
  step: number;
  values: number[];
}

export interface Cloud {
  x: Axis;
  y: Axis;
  targets: number[];
  of: number;
  corners: Point[];
}

export type Tool = "rectangle" | "polygon" | "line";

export interface Shape {
  tool: Tool;
  points: Point[];
  /** Whether a polygon is still getting corners. */
  open: boolean;
}

const [LEFT, RIGHT, TOP, BOTTOM] = [50, 16, 6, 20];

function padded({ low, high }: Axis) {
  return [low - (high - low) / 16, high + (high - low) / 16];
}

/** Returns the corners to draw. A line runs on well beyond the plot. */
function outline(tool: Tool, points: Point[]): Point[] {
  if (tool === "polygon" || points.length < 2) return points;
  const [[x0, y0], [x1, y1]] = points;
  if (tool === "rectangle") return [points[0], [x1, y0], points[1], [x0, y1]];
  const reach = 3000 / (Math.hypot(x1 - x0, y1 - y0) || 1);
  return [-reach, reach].map((way) => [x0 + way * (x1 - x0), y0 + way * (y1 - y0)]);
}

/** The points, and a shape to draw and to move over them. */
export function Plane({
  cloud,
  shape,
  setShape,
}: {
  cloud: Cloud;
  shape: Shape;
  setShape(shape: Shape): void;
}) {
  const { tree } = useBench();
  const [ref, { width, height }] = useSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const x = scaleLinear(padded(cloud.x), [LEFT, width - RIGHT]);
  const y = scaleLinear(padded(cloud.y), [height - BOTTOM, TOP]);
  const [xWithin, yWithin] = [x, y].map((scale) => scale.copy().clamp(true));
  useEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || !width) return;
    Object.assign(pen.canvas, {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
    });
    pen.scale(devicePixelRatio, devicePixelRatio);
    const { targets } = cloud;
    const range: Point = [Math.min(...targets), Math.max(...targets)];
    pen.globalAlpha = targets.length > 1000 ? 0.55 : 0.8;
    for (const [i, target] of targets.entries()) {
      pen.fillStyle = tree.positive === null ? shade(target, range) : colour(tree, target);
      pen.beginPath();
      pen.arc(
        xWithin(cloud.x.values[i]),
        yWithin(cloud.y.values[i]),
        targets.length > 1000 ? 1.7 : 2.8,
        0,
        7,
      );
      pen.fill();
    }
  }, [cloud, width, height]);

  const { tool, points, open } = shape;
  const pointAt = ({ clientX, clientY }: PointerEvent): Point => {
    const { left, top } = ref.current?.getBoundingClientRect() ?? { left: 0, top: 0 };
    return [
      snap(xWithin.invert(clientX - left), cloud.x.step),
      snap(yWithin.invert(clientY - top), cloud.y.step),
    ];
  };
  const press = (event: PointerEvent) => {
    const first = pointAt(event);
    if (tool !== "polygon")
      follow((moved) => setShape({ tool, points: [first, pointAt(moved)], open: false }));
    else if (open || !points.length) setShape({ tool, points: [...points, first], open: true });
  };
  const grab = (place: number, event: PointerEvent) => {
    event.stopPropagation();
    const closes = open && points.length > 2 && (place === 0 || place === points.length - 1);
    if (closes) return setShape({ ...shape, open: false });
    follow((moved) =>
      setShape({ ...shape, points: points.map((old, i) => (i === place ? pointAt(moved) : old)) }),
    );
  };
  const drawn = points.map(([a, b]): Point => [x(a), y(b)]);
  const path = outline(tool, drawn).map(([a, b]) => `${a - LEFT} ${b - TOP}`);
  return (
    <div class="plane" ref={ref}>
      {width > 0 && (
        <svg width={width} height={height} aria-hidden="true">
          <Axes x={x} y={y} xTicks={ticksOf(x, 5)} yTicks={ticksOf(y, 5)} />
        </svg>
      )}
      <canvas ref={canvas} />
      {width > 0 && (
        <svg
          width={width}
          height={height}
          role="img"
          aria-label={`${cloud.y.name} against ${cloud.x.name}`}
          onPointerDown={press}
        >
          <svg
            x={LEFT}
            y={TOP}
            width={width - LEFT - RIGHT}
            height={Math.max(height - TOP - BOTTOM, 0)}
            aria-hidden="true"
          >
            {path.length > 1 && <path class="shape" d={`M${path.join("L")}${open ? "" : "Z"}`} />}
          </svg>
          {drawn.map(([a, b], place) => (
            <circle
              key={place}
              class="corner"
              cx={a}
              cy={b}
              r={6}
              onPointerDown={(event) => grab(place, event)}
            />
          ))}
        </svg>
      )}
    </div>
  );
}
