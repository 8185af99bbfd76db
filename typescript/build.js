// Generates src/schema.ts from the OpenAPI document, and compiles src into dist.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const PYTHON = "../.venv/bin/python";

/** From the URL or file in TEAMLORE_OPENAPI, or else from the server's code in this checkout. */
async function readDocument() {
  const source = process.env.TEAMLORE_OPENAPI;
  if (!source) return describeCheckout();
  if (!/^https?:/.test(source)) return readFileSync(source, "utf8");
  const response = await fetch(source);
  if (!response.ok) throw new Error(`TEAMLORE_OPENAPI: ${source} answered ${response.status}.`);
  return response.text();
}

function describeCheckout() {
  // The build must not touch the machine's own installation.
  const folder = mkdtempSync(join(tmpdir(), "teamlore-openapi-"));
  const env = { ...process.env, TEAMLORE_DATA_DIR: join(folder, "data") };
  const run = (program, ...words) => execFileSync(program, words, { env, stdio: [0, 2, 2] });
  try {
    // Any use of ./run installs the server's packages first.
    if (!existsSync(PYTHON)) run("../run", "--version");
    const file = join(folder, "openapi.json");
    run(PYTHON, "../manage.py", "spectacular", "--format", "openapi-json", "--file", file);
    return readFileSync(file, "utf8");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const document = JSON.parse(await readDocument());
document.paths = Object.fromEntries(
  Object.entries(document.paths).map(([path, item]) => [path.replace(/^\/api\/v1/, ""), item]),
);
const types = await openapiTS(document, {
  // A field with a default may be left out of a request.
  defaultNonNullable: false,
  transform: ({ format }) =>
    format === "binary" ? ts.factory.createTypeReferenceNode("Uint8Array") : undefined,
});
writeFileSync("src/schema.ts", astToString(types));
rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
