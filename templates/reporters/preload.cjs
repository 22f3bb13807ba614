// Node loads this into each process of a check. Jest, Vitest and Mocha then write their results beside it.
const fs = require("fs");
const path = require("path");

const report = path.join(__dirname, `${process.pid}-${Date.now()}.json`);
const script = realPath(process.argv[1]);
const only = read("jest.only");

if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) {
  ask(["--json", `--outputFile=${report}`]);
} else if (script.endsWith("/vitest/vitest.mjs")) {
  ask([...(has("--reporter") ? [] : ["--reporter=default"]), "--reporter=json", `--outputFile.json=${report}`]);
} else if (/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.test(script)) {
  listenToMocha(script.replace(/\/(bin|lib\/cli)\/[^/]+$/, ""));
} else if (!process.env.NODE_TEST_CONTEXT && !process.env.PATH?.split(":").includes(__dirname)) {
  process.env.PATH = `${__dirname}:${process.env.PATH}`;
}

function realPath(file) {
  try {
    return fs.realpathSync(require.resolve(file));
  } catch {
    return "";
  }
}

function read(name) {
  const file = path.join(__dirname, name);
  return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
}

function has(...options) {
  return process.argv.some((word) => options.includes(word.split("=")[0]));
}

function ask(options) {
  withdraw();
  if (has("--outputFile", "--outputFile.json", "--json", "--listTests")) return; // the script reads that itself
  if (only && !has("-t", "--testNamePattern")) options.push(`--testNamePattern=${only}`);
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

// The tests see the variables that they would see anywhere, and a runner that they start reports nothing.
function withdraw() {
  const options = (process.env.NODE_OPTIONS || "").replace(`--require "${__dirname}/preload.cjs"`, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  process.env.PATH = process.env.PATH?.replace(`${__dirname}:`, "") ?? "";
}

// Mocha takes a single reporter, which stays the project's. The results are written in Jest's form.
function listenToMocha(root) {
  const file = path.join(root, "lib/runner.js");
  if (!fs.existsSync(file)) return;
  const runner = require(file);
  const { prototype } = runner.Runner || runner;
  const { run } = prototype;
  prototype.run = function (...args) {
    prototype.run = run;
    withdraw();
    if (only) this.grep(new RegExp(only));
    const testResults = [];
    for (const [event, status] of Object.entries({ pass: "passed", fail: "failed", pending: "skipped" })) {
      this.on(event, (test, error) => {
        const titles = test.titlePath ? test.titlePath() : [test.fullTitle()];
        const failureMessages = error ? [String(error.stack || error)] : [];
        const result = { ancestorTitles: titles.slice(0, -1), title: titles.pop(), status, failureMessages };
        testResults.push({ name: test.file || "", assertionResults: [result] });
      });
    }
    this.once("end", () => fs.writeFileSync(report, JSON.stringify({ testResults })));
    return run.apply(this, args);
  };
}
