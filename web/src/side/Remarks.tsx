import { useEffect, useRef, useState } from "preact/hooks";
import { useBench } from "../hooks";
import { Select } from "../parts/controls";
import type { Details } from "../types";

/** A note is kept at each pause in the typing, so that a closed tab loses nothing. */
function Note({ node }: { node: Details }) {
  const { client } = useBench();
  const [draft, setDraft] = useState<string | null>(null);
  const sent = useRef(node.note);
  const send = () => {
    if (draft === null || draft === sent.current) return;
    sent.current = draft;
    client.edit("note", { at: node.at, text: draft });
  };
  useEffect(() => {
    const timer = setTimeout(send, 400);
    return () => clearTimeout(timer);
  }, [draft]);
  useEffect(() => {
    if (node.note === sent.current.trim() || client.editing) return;
    sent.current = node.note; // it was changed elsewhere, as by undo
    setDraft(null);
  }, [node.note]);
  return (
    <label class="field">
      <span>Note</span>
      <textarea
        rows={5}
        placeholder="Why is the tree as it is here?"
        value={draft ?? node.note}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onBlur={send}
      />
    </label>
  );
}

/** A leaf's prediction and action, and any node's note. */
export function Remarks({ node }: { node: Details }) {
  const { client, tree } = useBench();
  const { at } = node;
  const decide = (text: string, action: string) => {
    const isNumber = tree.positive === null && Number.isFinite(Number(text));
    client.edit("decide", {
      at,
      prediction: text === "" ? null : isNumber ? Number(text) : text,
      action,
    });
  };
  const decision = node.decision ?? "";
  return (
    <div class="padded remarks scroll">
      {node.leaf ? (
        <>
          {tree.positive === null ? (
            <label class="field">
              <span>Predict</span>
              <input
                placeholder="what its rows say"
                defaultValue={decision}
                onChange={(event) => decide(event.currentTarget.value.trim(), node.action)}
              />
            </label>
          ) : (
            <Select
              label="Predict"
              value={decision}
              options={[["", "what its rows say"], ...tree.classes]}
              choose={(own) => decide(own, node.action)}
            />
          )}
          <label class="field">
            <span>Action</span>
            <input
              placeholder="such as: refer to an underwriter"
              defaultValue={node.action}
              onChange={(event) => decide(decision, event.currentTarget.value)}
            />
          </label>
          <p class="soft">
            A leaf with your prediction or action stays a leaf when the tree above it grows. Its
            probabilities stay those of its rows.
          </p>
        </>
      ) : (
        <p class="soft">Only a leaf has a prediction or an action.</p>
      )}
      <Note key={JSON.stringify([at, node.rule])} node={node} />
    </div>
  );
}
