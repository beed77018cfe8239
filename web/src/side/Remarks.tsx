import { useBench } from "../hooks";
import { Select } from "../parts/controls";
import type { Details } from "../types";

/** A leaf's prediction and action, and any node's note. Each is kept once its box is left. */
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
      <label class="field">
        <span>Note</span>
        <textarea
          rows={5}
          placeholder="Why is the tree as it is here?"
          defaultValue={node.note}
          onChange={(event) => client.edit("note", { at, text: event.currentTarget.value })}
        />
      </label>
    </div>
  );
}
