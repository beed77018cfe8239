import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Client } from "./client";
import { Choices } from "./course/Choices";
import { Guide } from "./course/Guide";
import { Heading } from "./course/Heading";
import { NewRow } from "./course/NewRow";
import { Dock } from "./dock/Dock";
import { BenchContext, useAnswer } from "./hooks";
import { Button } from "./parts/controls";
import { Side } from "./side/Side";
import { Toolbar } from "./Toolbar";
import { ancestors, layOut } from "./tree/layout";
import { TreePane } from "./tree/TreePane";
import type { Card, Offer, RuleChoice, Settings, State, TreeFacts } from "./types";

interface Props {
  client: Client;
  state: State;
  tree: TreeFacts;
  embedded: boolean;
  theme: ComponentChildren;
}

/** Undo and redo, wherever the focus is, except in a box that has its own. */
function useUndoKeys(client: Client, embedded: boolean) {
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const listen = (event: Event) => {
      const { key, ctrlKey, metaKey, shiftKey } = event as KeyboardEvent;
      const typing = (event.composedPath()[0] as Element).matches?.(
        "textarea, input:not([type=checkbox])",
      );
      const letter = key?.toLowerCase();
      if (typing || !(ctrlKey || metaKey) || !["z", "y"].includes(letter)) return;
      event.preventDefault();
      client.edit(letter === "y" || shiftKey ? "redo" : "undo");
    };
    const source = embedded ? ref.current : window;
    source?.addEventListener("keydown", listen);
    return () => source?.removeEventListener("keydown", listen);
  }, []);
  return ref;
}

export function Workbench({ client, state, tree, embedded, theme }: Props) {
  const [wanted, setWanted] = useState("");
  const [folds, setFolds] = useState<Record<string, boolean>>({});
  const [whole, setWhole] = useState(false);
  const [row, setRow] = useState<number | null>(null);
  const [chosenRule, setChosenRule] = useState<{ rule: RuleChoice; revision: number } | null>(null);
  const [hovered, setHovered] = useState<Offer | null>(null);
  const [growth, setGrowth] = useState<Settings>({});
  const ref = useUndoKeys(client, embedded);
  const drawn = useAnswer<{ nodes: Card[]; marks: Record<string, string>; large: boolean }>(
    client,
    state.revision,
    "tree",
    {
      folded: Object.keys(folds).filter((at) => folds[at]),
      // In a tree that starts folded, selecting a node opens it.
      unfolded: [
        ...Object.keys(folds).filter((at) => !folds[at]),
        ...(tree.leaves > 20 ? ancestors(wanted) : []),
      ],
      whole,
    },
  );
  const layout = useMemo(() => drawn.data && layOut(drawn.data.nodes), [drawn.data]);
  // The other parts ask about the tree that is drawn, so the node that they name is always there.
  const revision = drawn.revision ?? state.revision;
  const at = ancestors(wanted).findLast((own) => layout?.byAddress.has(own)) ?? "";
  const path = useAnswer<string[]>(client, revision, "path", row === null ? null : { row });
  // A rule's place means nothing once the tree has changed.
  const rule = chosenRule?.revision === revision ? chosenRule.rule : null;
  const setRule = (own: RuleChoice | null) => setChosenRule(own && { rule: own, revision });
  const ruled = useAnswer<string[]>(client, revision, "rule_leaves", rule && { choice: rule });
  const unfold = (addresses: string[]) =>
    setFolds((old) => ({ ...old, ...Object.fromEntries(addresses.map((own) => [own, false])) }));
  const select = (address: string) => {
    const closed = ancestors(address).filter((own) => folds[own] && own !== address);
    if (closed.length) unfold(closed);
    setWanted(address);
    setRow(null);
  };
  useEffect(() => {
    if (!path.data || !path.fresh) return;
    if (path.data.some((own) => !layout?.byAddress.has(own))) unfold(path.data);
    setWanted(path.data[path.data.length - 1]);
  }, [path.data]);
  useEffect(() => {
    if (drawn.fresh) setWanted(at);
  }, [revision]);
  const { work, course } = state;
  const page = course?.page;
  const parts = page?.parts;
  const bench = useMemo(
    () => layout && { client, revision, tree, work, at, select, range: layout.range, parts },
    [layout, revision, tree, work, at],
  );
  const grow = (from: string, levels?: number) => {
    if (folds[from]) unfold([from]);
    client.edit("grow", { at: from, levels, settings: growth });
  };
  const dock = work && <Dock {...{ work, row, setRow, rule, setRule }} />;
  // A step selects the node that it split, but the next goes on from the same one as before.
  const stepping = useRef({ from: "", made: "" }).current;
  const step = async (from: string) => {
    const own = from === stepping.made ? stepping.from : from;
    const made = await client.change<{ at?: string }>("step", { at: own, settings: growth });
    if (made?.at === undefined) return;
    Object.assign(stepping, { from: own, made: made.at });
    select(made.at);
  };
  return (
    <div
      class={page ? "bench course" : "bench"}
      ref={ref}
      data-revision={revision}
      data-settled={drawn.fresh && !client.editing}
    >
      {bench && layout && drawn.data ? (
        <BenchContext.Provider value={bench}>
          {course && page && work ? (
            <>
              <Heading {...{ course, work, theme }} />
              <Guide {...{ course, page }} step={() => step("")} />
            </>
          ) : (
            <Toolbar {...{ growth, setGrowth, grow, theme }} hasDesk={Boolean(state.desk)} />
          )}
          <div class="main">
            <TreePane
              {...{ layout, embedded, hovered, grow }}
              marks={drawn.data.marks}
              path={path.data}
              ruled={ruled.data}
              tool={
                drawn.data.large && (
                  <Button
                    class="quiet"
                    onClick={() => {
                      setWhole(!whole);
                      setFolds({});
                    }}
                  >
                    {whole ? "Fold" : "Unfold all"}
                  </Button>
                )
              }
              fold={(address, folded) => setFolds({ ...folds, [address]: folded })}
            />
            {parts ? (
              <div class="below">
                {parts.scores && <Choices label={layout.byAddress.get(at)?.card.label ?? ""} />}
                {parts.new_row && <NewRow />}
                {parts.dock.length > 0 && dock}
              </div>
            ) : (
              dock
            )}
          </div>
          {(!parts || parts.side) && <Side {...{ grow, step, setHovered }} />}
        </BenchContext.Provider>
      ) : (
        <p class="empty late">{drawn.error ?? "Counting the rows…"}</p>
      )}
    </div>
  );
}
