import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count, counted, number, percent, rateName } from "../format";
import { useBench, useQuery } from "../hooks";
import { Answered, Button, NumberBox, Select } from "../parts/controls";
import { Icon } from "../parts/Icon";
import type { SetScore, Work } from "../types";
import { Found, Key, type Size, Sizes } from "./charts";

interface Report {
  sets: SetScore[];
  sizes: Size[];
  importances: [string, number][];
  /** Whether the ensembles are quick to learn, or learned already. */
  priced: boolean;
}

interface Rival {
  name: string;
  leaves: number;
  accuracy?: number;
  auc?: number;
  cost?: number;
  rmse?: number;
}

const MOST_CLASSES = 50;
const MOST_IMPORTANT = 10;

function Panel({
  title,
  extra,
  wide,
  children,
}: {
  title: string;
  extra?: ComponentChildren;
  wide?: boolean;
  children: ComponentChildren;
}) {
  return (
    <section class={wide ? "panel wide" : "panel"} aria-label={title}>
      <div class="row">
        <h3 class="cut grow">{title}</h3>
        {extra}
      </div>
      {children}
    </section>
  );
}

function Scores({ sets, work }: { sets: SetScore[]; work: Work }) {
  const { client, tree } = useBench();
  const lines: [string, (own: SetScore) => string][] =
    tree.positive === null
      ? [
          ["rows", (own) => count(own.rows)],
          ["RMSE", (own) => number(own.rmse)],
          ["always the mean", (own) => number(own.baseline)],
          ["MAE", (own) => number(own.mae)],
          ["R²", (own) => own.r2?.toFixed(3).replace("-0.000", "0.000") ?? "–"],
        ]
      : [
          ["correct", (own) => count(own.correct)],
          ["incorrect", (own) => count(own.incorrect)],
          ["accuracy", (own) => percent(own.accuracy)],
          [
            "95% interval",
            (own) =>
              `${percent(own.accuracy_low, 0).replace("%", "")}–${percent(own.accuracy_high, 0)}`,
          ],
          ["always the commonest", (own) => percent(own.baseline)],
          [
            tree.classes.length > 2 ? `AUC of ${rateName(tree).slice(0, 10)}` : "AUC",
            (own) => own.auc?.toFixed(3) ?? "–",
          ],
        ];
  if (tree.costs.length) lines.push(["cost per row", (own) => number(own.cost)]);
  const open = () =>
    confirm("Open the test set? It gives an honest score only once, and cannot be sealed again.") &&
    client.edit("open_test");
  return (
    <Panel title="Scores">
      <table class="figures">
        <thead>
          <tr>
            <td />
            {sets.map(({ set }) => (
              <th key={set}>{set}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {lines.map(([name, text]) => (
            <tr key={name}>
              <th>{name}</th>
              {sets.map((own) => (
                <td key={own.set}>{text(own)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {work.caveats.map((caveat) => (
        <p class="caveat" key={caveat}>
          {caveat}
        </p>
      ))}
      {work.sets.test > 0 && work.editsSinceTest === null && (
        <Button onClick={open}>
          <Icon name="lock" /> Open the test set of {counted(work.sets.test, "row")}
        </Button>
      )}
    </Panel>
  );
}

/** A table by actual class, then by predicted class. Many classes are headed by their numbers. */
function ByClass({ cell }: { cell(actual: number, predicted: number): ComponentChildren }) {
  const { classes } = useBench().tree;
  const numbered = classes.length > 6;
  return (
    <div class="across">
      <table class="figures matrix">
        <thead>
          <tr>
            <td class="soft">actual \ predicted</td>
            {classes.map((name, k) => (
              <th key={name} class="cut" title={name}>
                {numbered ? k + 1 : name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {classes.map((name, actual) => (
            <tr key={name}>
              <th class="cut" title={name}>
                {numbered ? `${actual + 1}. ${name}` : name}
              </th>
              {classes.map((_, predicted) => cell(actual, predicted))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Confusion({ sets, wide }: { sets: SetScore[]; wide: boolean }) {
  const [chosen, choose] = useState("holdout");
  const { set, confusion } = sets.find((own) => own.set === chosen) ?? sets[0];
  if (!confusion) return null;
  const cell = (actual: number, predicted: number) => {
    const rows = confusion[actual][predicted];
    const share = rows / (confusion[actual].reduce((a, b) => a + b) || 1);
    const hue = actual === predicted ? "var(--accent)" : "var(--danger)";
    return (
      <td
        key={predicted}
        class={rows ? "" : "soft"}
        style={{ background: `color-mix(in srgb, ${hue} ${share * 38}%, transparent)` }}
      >
        {count(rows)}
      </td>
    );
  };
  return (
    <Panel
      title="Confusion"
      wide={wide}
      extra={
        <Select
          bare
          label="Set of the confusion matrix"
          value={set}
          options={sets.map((own) => own.set)}
          choose={choose}
        />
      }
    >
      <ByClass cell={cell} />
    </Panel>
  );
}

function Costs({ wide }: { wide: boolean }) {
  const { client, tree } = useBench();
  const { classes, costs } = tree;
  const [matrix, setMatrix] = useState(
    costs.length ? costs : classes.map((_, a) => classes.map((_, p) => Number(a !== p))),
  );
  const cell = (actual: number, predicted: number) => (
    <td key={predicted}>
      <NumberBox
        label={`Cost of predicting ${classes[predicted]} for ${classes[actual]}`}
        value={matrix[actual][predicted]}
        set={(cost) => setMatrix(matrix.with(actual, matrix[actual].with(predicted, cost)))}
      />
    </td>
  );
  return (
    <Panel title="Costs" wide={wide}>
      <ByClass cell={cell} />
      <div class="row">
        <Button class="primary" onClick={() => client.edit("costs", { matrix })}>
          Apply costs
        </Button>
        {costs.length > 0 && (
          <Button onClick={() => client.edit("costs", { matrix: null })}>Remove</Button>
        )}
      </div>
    </Panel>
  );
}

function Price({ quick }: { quick: boolean }) {
  const [asked, ask] = useState(false);
  const answer = useQuery<{ models: Rival[]; verdict: string }>(
    "price",
    quick || asked ? {} : null,
  );
  const figures: [string, keyof Rival, (value: number) => string][] = [
    ["accuracy", "accuracy", percent],
    ["AUC", "auc", (value) => value.toFixed(3)],
    ["cost per row", "cost", number],
    ["RMSE", "rmse", number],
    ["leaves", "leaves", count],
  ];
  return (
    <Panel title="Price of readability">
      {quick || asked ? (
        <Answered answer={answer}>
          {({ models, verdict }) => (
            <>
              <table class="figures">
                <thead>
                  <tr>
                    <td class="soft">holdout</td>
                    {models.map(({ name }) => (
                      <th key={name}>{name}</th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {figures
                    .filter(([, key]) => key in models[0])
                    .map(([title, key, text]) => (
                      <tr key={key}>
                        <th>{title}</th>
                        {models.map((own) => (
                          <td key={own.name}>{text(own[key] as number)}</td>
                        ))}
                      </tr>
                    ))}
                </tbody>
              </table>
              <p class="soft">{verdict}</p>
            </>
          )}
        </Answered>
      ) : (
        <>
          <p class="soft">A forest and boosting take a while to learn from this table.</p>
          <Button onClick={() => ask(true)}>Compare with them</Button>
        </>
      )}
    </Panel>
  );
}

export function Performance({ work }: { work: Work }) {
  const { tree, parts } = useBench();
  const classes = tree.classes.length;
  const wide = classes > 3;
  return (
    <Answered answer={useQuery<Report>("performance")} class="scroll panels">
      {({ sets, sizes, importances, priced }) => {
        const names = sets.map(({ set }) => set);
        return (
          <>
            <Scores sets={sets} work={work} />
            {names.includes("holdout") && !parts && !work.sampled && <Price quick={priced} />}
            {sizes.length > 0 && (
              <Panel
                title={classes ? (tree.costs.length ? "Cost" : "Error") : "RMSE"}
                extra={<Key sets={names.filter((name) => name !== "test")} />}
              >
                <Sizes sizes={sizes} />
              </Panel>
            )}
            {classes > 0 && <Confusion sets={sets} wide={wide} />}
            {classes > 0 && (
              <>
                <Panel title="ROC" extra={<Key sets={names} />}>
                  <Found
                    sets={sets}
                    against="others"
                    caption={`other rows taken for ${rateName(tree).slice(0, 18)}`}
                  />
                </Panel>
                <Panel title="Gains" extra={<Key sets={names} />}>
                  <Found sets={sets} against="taken" caption="all rows, the likeliest first" />
                </Panel>
              </>
            )}
            <Panel title="Importance">
              {importances.slice(0, MOST_IMPORTANT).map(([name, share]) => (
                <div class="line" key={name}>
                  <span class="cut grow" title={name}>
                    {name}
                  </span>
                  <span class="meter">
                    <i style={{ width: `${(100 * share) / importances[0][1]}%` }} />
                  </span>
                  <span class="score">{percent(share, 0)}</span>
                </div>
              ))}
              {!importances.length && <p class="soft">The tree has no split yet.</p>}
            </Panel>
            {classes > 1 && classes <= MOST_CLASSES && (
              <Costs key={JSON.stringify(tree.costs)} wide={wide} />
            )}
          </>
        );
      }}
    </Answered>
  );
}
