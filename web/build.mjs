// Builds the one file that the server and the notebook widget both load.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const { packages } = JSON.parse(read("package-lock.json"));
const licences = Object.entries(packages)
  .filter(([path, about]) => path && !about.dev)
  .map(([path]) => `${path.replace("node_modules/", "")}\n${read(`${path}/LICENSE`).trim()}`);

const styles = await build({
  entryPoints: ["src/styles/all.css"],
  bundle: true,
  minify: true,
  write: false,
  target: ["chrome111", "firefox120", "safari17.5"],
});

await build({
  entryPoints: ["src/main.ts"],
  outfile: "../src/treewright/workbench/static/workbench.js",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  define: { STYLES: JSON.stringify(styles.outputFiles[0].text) },
  banner: { js: "// @generated from web/ by `npm run build`. Do not edit." },
  footer: { js: `/* This file includes these libraries.\n\n${licences.join("\n\n")}\n*/` },
});
