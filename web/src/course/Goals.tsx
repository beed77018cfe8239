import { useState } from "preact/hooks";
import { useBench } from "../hooks";
import { Button } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { Prose } from "./Prose";
import type { Goal, Page } from "./types";

/** The goal that is to be met next, with its check and its hint. */
function Present({ goal }: { goal: Goal }) {
  const { client, select } = useBench();
  const [hinted, setHinted] = useState(false);
  const [said, setSaid] = useState({ text: "", wrong: false, revision: -1 });
  const say = (text: string, wrong: boolean) =>
    setSaid({ text, wrong, revision: client.state?.revision ?? 0 });
  const check = async (answer = "") => {
    const reply = await client.change<{ fault: string }>("check", { answer });
    say(reply?.fault ?? "", true);
  };
  const visit = async () => {
    const reply = await client.change<{ at: string; said: string }>("visit");
    select(reply?.at ?? "");
    say(reply?.said ?? "", false);
  };
  return (
    <>
      <div class="row wrap">
        {goal.visits && <Button onClick={visit}>Next step</Button>}
        {goal.options.map((own) => (
          <Button key={own} onClick={() => check(own)}>
            {own}
          </Button>
        ))}
        {goal.options.length === 0 && (
          <Button class="primary" onClick={() => check()}>
            Check
          </Button>
        )}
        <Button class="quiet link" aria-pressed={hinted} onClick={() => setHinted(!hinted)}>
          Hint
        </Button>
      </div>
      <div role="status" class={said.wrong ? "verdict wrong" : "verdict"}>
        {said.revision === client.state?.revision && said.text}
      </div>
      {hinted && (
        <div class="soft advice">
          <Prose of={goal.hint} />
        </div>
      )}
    </>
  );
}

export function Goals({ page: { goals, reached } }: { page: Page }) {
  return (
    <ol class="goals">
      {goals.slice(0, reached + 1).map((goal, place) => (
        <li key={place} class={place < reached ? "met" : "present"}>
          <span class="place">{place < reached ? <Icon name="tick" /> : place + 1}</span>
          <div>
            <Prose of={goal.text} />
            {place === reached && <Present goal={goal} />}
          </div>
        </li>
      ))}
      {reached === goals.length && <li class="solved">Solved. Go on to the next page.</li>}
    </ol>
  );
}
