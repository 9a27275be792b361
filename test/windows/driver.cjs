// Runs under Windows' Node: starts each command of a plan, so that its pipes are Windows pipes, and saves the results.
const { spawnSync } = require("node:child_process");
const { readFileSync, writeFileSync } = require("node:fs");

const [bin, planPath, resultsPath] = process.argv.slice(2);
const results = Object.entries(JSON.parse(readFileSync(planPath, "utf8"))).map(([name, { words, cwd, input }]) => {
  const options = { cwd, input: input && readFileSync(input), encoding: "utf8", timeout: 60_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [bin, ...words], options);
  return [name, { status, stdout, stderr }];
});
writeFileSync(resultsPath, JSON.stringify(Object.fromEntries(results)));
