// Panning and zooming. The view fits the tree until the user moves it.
import { select } from "d3-selection";
import { type ZoomTransform, zoom, zoomIdentity } from "d3-zoom";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "../hooks";
import { type Box, HEIGHT, type Layout, type Placed, STEM, WIDTH } from "./layout";

const [SIDE, TOP, BOTTOM] = [18, 46, 12];

/** Below this scale, a fitted tree could not be read, so the view stays on the selected node. */
const LEGIBLE = 0.3;
const CLOSE = 0.75;

export function useCamera(layout: Layout, selected: Placed, embedded: boolean, forClass: boolean) {
  const [ref, { width, height }] = useSize<HTMLDivElement>();
  const [view, setView] = useState<ZoomTransform>(zoomIdentity);
  const memory = useRef({ moved: false, selected }).current;
  const behaviour = useMemo(
    () =>
      zoom<HTMLDivElement, unknown>()
        .scaleExtent([0.001, 2])
        .clickDistance(4)
        // In a notebook, a plain wheel is left to scroll the page.
        .filter((event) => !event.button && (event.type !== "wheel" || !embedded || event.ctrlKey))
        .on("zoom", ({ transform, sourceEvent }) => {
          memory.moved ||= Boolean(sourceEvent);
          setView(transform);
        }),
    [],
  );
  const surface = () => select(ref.current as HTMLDivElement);
  const place = (x: number, y: number, k: number) =>
    behaviour.transform(surface(), zoomIdentity.translate(x, y).scale(k));
  const centre = (x: number, y: number, k = view.k) =>
    place(width / 2 - x * k, height / 2 - y * k, k);
  const { box } = layout;
  const closest = forClass ? Math.max(innerWidth / 1150, 1.1) : 1.1;
  const fitting = Math.max(
    Math.min((width - 2 * SIDE) / box.width, (height - TOP - BOTTOM) / box.height, closest),
    0.001,
  );
  const fit = () => place(width / 2 - (box.left + box.width / 2) * fitting, TOP, fitting);
  const focus = (node: Placed, k: number) =>
    place(width / 2 - node.x * k, Math.min(height / 2 - (node.y + HEIGHT) * k, TOP), k);

  useLayoutEffect(() => {
    surface().call(behaviour).on("dblclick.zoom", null);
  }, []);
  useLayoutEffect(() => {
    if (!width) return;
    const before = memory.selected;
    memory.selected = selected;
    const [x, y] = view.apply([selected.x, selected.y]);
    const half = (WIDTH / 2) * view.k;
    const hidden =
      x < half || x > width - half || y < TOP - 10 || y + (HEIGHT + STEM) * view.k > height;
    if (before.card.at !== selected.card.at && (memory.moved || fitting < LEGIBLE)) {
      if (view.k < LEGIBLE) focus(selected, CLOSE);
      else if (hidden) focus(selected, view.k);
    } else if (memory.moved) {
      // The selected node stays where it is while the tree changes around it.
      place(view.x + (before.x - selected.x) * view.k, view.y, view.k);
    } else if (fitting >= LEGIBLE) fit();
    else {
      const reach = Math.max(0, ...selected.children.map(({ x }) => Math.abs(x - selected.x)));
      focus(selected, Math.max(Math.min(width / (2 * reach + WIDTH), 0.5), LEGIBLE));
    }
  }, [selected, width, height]);

  const byHand =
    <A extends unknown[]>(move: (...given: A) => void) =>
    (...given: A) => {
      memory.moved = true;
      move(...given);
    };
  const seen: Box = {
    left: -view.x / view.k,
    top: -view.y / view.k,
    width: width / view.k,
    height: height / view.k,
  };
  return {
    ref,
    view,
    seen,
    showsAll:
      seen.left <= box.left &&
      seen.left + seen.width >= box.left + box.width &&
      seen.top <= 0 &&
      seen.top + seen.height >= box.height,
    centre: byHand(centre),
    scale: byHand((factor: number) => behaviour.scaleBy(surface(), factor)),
    fit() {
      memory.moved = fitting < LEGIBLE;
      fit();
    },
  };
}
