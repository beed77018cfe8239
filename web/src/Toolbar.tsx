import type { ComponentChildren } from "preact";
import { download, Exports } from "./Exports";
import { useBench } from "./hooks";
import { Swatch } from "./parts/Bar";
import { Button, Menu, Select } from "./parts/controls";
import { Fields } from "./parts/Fields";
import { IconButton } from "./parts/Icon";
import { Brand } from "./Start";
import type { Settings, Work } from "./types";

const MAIN_SETTINGS = ["algorithm", "max_depth", "max_leaf_nodes", "min_samples_leaf"];
const PRUNERS = [
  ["cost_complexity", "Cost-complexity", "The nested subtree that does best on the holdout rows"],
  ["reduced_error", "Reduced error", "Removes each split that does not help on the holdout rows"],
  ["pessimistic", "Pessimistic", "C4.5's estimate, from the training rows alone"],
  ["mdl", "Shortest description", "Keeps the splits that save bits, on the training rows alone"],
];

interface Props {
  growth: Settings;
  setGrowth(settings: Settings): void;
  grow(at: string, levels?: number): void;
  hasDesk: boolean;
  theme: ComponentChildren;
}

function Items({ items, choose }: { items: string[][]; choose(value: string): void }) {
  return items.map(([value, name, meaning]) => (
    <Button key={value} class="item" onClick={() => choose(value)}>
      <b>{name}</b>
      <span class="soft">{meaning}</span>
    </Button>
  ));
}

export function UndoRedo({ work }: { work: Work }) {
  const { client } = useBench();
  return (
    <>
      <IconButton
        name="undo"
        label="Undo"
        disabled={!work.position}
        onClick={() => client.edit("undo")}
      />
      <IconButton
        name="redo"
        label="Redo"
        disabled={work.position + 1 === work.steps}
        onClick={() => client.edit("redo")}
      />
    </>
  );
}

function Actions({ work, growth, setGrowth, grow }: Props & { work: Work }) {
  const { client, tree, at } = useBench();
  const fields = (main: boolean) => (
    <Fields
      values={growth}
      setValues={setGrowth}
      unset="the algorithm's"
      listed={work.settings.filter(({ name }) => MAIN_SETTINGS.includes(name) === main)}
    />
  );
  const closing =
    <A,>(close: () => void, act: (given: A) => void) =>
    (given: A) => {
      close();
      act(given);
    };
  return (
    <>
      <UndoRedo work={work} />
      <Menu label="Grow">
        {(close) => (
          <>
            {fields(true)}
            <details>
              <summary>More settings</summary>
              {fields(false)}
            </details>
            <p class="soft">Automatic splits are learned afresh. Yours stay.</p>
            <div class="row">
              <Button class="primary" onClick={() => closing(close, grow)("")}>
                Grow the whole tree
              </Button>
              <Button onClick={() => closing(close, grow)(at)}>From the selected node</Button>
            </div>
            <Button
              class="item"
              onClick={() => {
                close();
                const { max_depth, max_leaf_nodes, ccp_alpha, time_limit } = growth;
                const settings = {
                  algorithm: "optimal",
                  max_depth,
                  max_leaf_nodes,
                  ccp_alpha,
                  time_limit,
                };
                client.edit("grow", { at, settings });
              }}
            >
              <b>Best subtree from here</b>
              <span class="soft">
                Searches every tree below the selected node for the fewest training errors, within
                the depth or leaves above
              </span>
            </Button>
          </>
        )}
      </Menu>
      <Menu label="Prune">
        {(close) => (
          <>
            <Items
              items={PRUNERS.filter(([method]) => method !== "pessimistic" || tree.classes.length)}
              choose={closing(close, (method: string) => client.edit("prune", { at: "", method }))}
            />
            <p class="soft">These prune the whole tree, and keep your own splits.</p>
          </>
        )}
      </Menu>
      <Button
        onClick={() => download(client, { what: "work" })}
        title="Download the work, with its sets, notes and history"
      >
        Save
      </Button>
    </>
  );
}

export function Toolbar(props: Props) {
  const { client, tree, work } = useBench();
  const target = (
    <>
      <span class="soft">target</span> <b class="cut">{tree.target}</b>
    </>
  );
  return (
    <header class="toolbar">
      {props.hasDesk ? (
        <Button class="quiet" title="Open something else" onClick={() => client.edit("close")}>
          <Brand />
        </Button>
      ) : (
        <Brand />
      )}
      {work && <span class="cut name">{work.name}</span>}
      {work && props.hasDesk ? (
        <Button
          class="quiet name"
          title="Change the target, the columns or the holdout"
          onClick={() => client.edit("set_up", { again: true })}
        >
          {target}
        </Button>
      ) : (
        <span class="row name">{target}</span>
      )}
      {work && tree.positive !== null && (
        <>
          <Select
            label="class of interest"
            value={tree.classes[tree.positive]}
            options={tree.classes}
            choose={(label) => client.edit("positive", { label })}
          />
          <Swatch label={tree.positive} />
        </>
      )}
      <span class="grow" />
      {work && <Actions {...props} work={work} />}
      <Menu label="Export">{(close) => <Exports close={close} />}</Menu>
      {props.theme}
    </header>
  );
}
