// Node loads this into each process of a check. Jest, Vitest and Mocha then write their results beside it.
const fs = require("fs");
const path = require("path");

const report = path.join(__dirname, `${process.pid}-${Date.now()}.json`);
const script = realPath(process.argv[1]);
const only = read("jest.only");

if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) {
  ask(["--json", `--outputFile=${report}`]);
} else if (script.endsWith("/vitest/vitest.mjs")) {
  if (hasVitestReport()) withdraw();
  else ask([...(has("--reporter") ? [] : ["--reporter=default"]), "--reporter=json", `--outputFile.json=${report}`]);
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

// Another step may read it, and the options would take its place.
function hasVitestReport() {
  const configs = fs.readdirSync(".").filter((name) => /^vite(st)?\..*config\./.test(name));
  return configs.some((name) => fs.readFileSync(name, "utf8").includes("outputFile"));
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
  if (only && !has("-g", "--grep", "-f", "--fgrep")) process.argv.push(`--grep=${only}`);
  const { emit } = prototype;
  const statuses = { pass: "passed", fail: "failed", pending: "skipped" };
  const testResults = [];
  prototype.emit = function (event, ...details) {
    const [test, error] = details;
    if (event === "start") withdraw();
    if (event === "end") fs.writeFileSync(report, JSON.stringify({ testResults }));
    if (statuses[event] && test?.titlePath) {
      const titles = [...test.titlePath()];
      const failureMessages = error ? [String(error.stack || error)] : [];
      const result = { title: titles.pop(), ancestorTitles: titles, status: statuses[event], failureMessages };
      testResults.push({ name: test.file || "", assertionResults: [result] });
    }
    return emit.call(this, event, ...details);
  };
}
