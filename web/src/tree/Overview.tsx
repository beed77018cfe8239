import { useMemo } from "preact/hooks";
import { follow, useBench } from "../hooks";
import type { Box, Layout } from "./layout";
import { HEIGHT } from "./layout";
import { tint } from "./NodeCard";

const [WIDE, HIGH, PAD] = [168, 76, 6];

/** The whole tree in small, with the part in view. Pressing on it moves the view. */
export function Overview({
  layout,
  view,
  centre,
}: {
  layout: Layout;
  view: Box;
  centre(x: number, y: number): void;
}) {
  const bench = useBench();
  const { box } = layout;
  const [kx, ky] = [(WIDE - 2 * PAD) / box.width, (HIGH - 2 * PAD) / box.height];
  const x = (own: number) => PAD + (own - box.left) * kx;
  const y = (own: number) => PAD + own * ky;
  const drawing = useMemo(() => {
    const lines = layout.nodes.map(({ parent, ...own }) =>
      parent
        ? `M${x(parent.x)} ${y(parent.y + HEIGHT / 2)}L${x(own.x)} ${y(own.y + HEIGHT / 2)}`
        : "",
    );
    const ends = layout.nodes.filter((node) => !node.children.length);
    return (
      <g>
        <path d={lines.join("")} />
        {ends.map((node) => (
          <circle
            key={node.card.at}
            cx={x(node.x)}
            cy={y(node.y + HEIGHT / 2)}
            r={ends.length > 60 ? 1 : 2}
            fill={tint(bench, node.card)}
          />
        ))}
      </g>
    );
  }, [layout]);
  return (
    <svg
      class="overview"
      width={WIDE}
      height={HIGH}
      role="img"
      aria-label="Overview of the tree"
      onPointerDown={(event) => {
        const { left, top } = event.currentTarget.getBoundingClientRect();
        const go = ({ clientX, clientY }: PointerEvent) =>
          centre(box.left + (clientX - left - PAD) / kx, (clientY - top - PAD) / ky);
        go(event);
        follow(go);
      }}
    >
      {drawing}
      <rect
        x={x(view.left)}
        y={y(view.top)}
        width={Math.max(view.width * kx, 3)}
        height={view.height * ky}
        rx={2}
      />
    </svg>
  );
}
