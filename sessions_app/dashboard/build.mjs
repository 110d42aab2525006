// Bundles src/ into the app's static folder, with compressed copies and a manifest for views.py.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, parse } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { build } from "esbuild";

const outdir = "../static/dashboard";
const options = {
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  charset: "utf8",
  target: ["chrome120", "firefox125", "safari17"],
  legalComments: "none",
  metafile: true,
  write: false,
};

const hashed = await build({
  ...options,
  entryPoints: ["src/app.tsx", "src/share.tsx", "src/styles/styles.css"],
  entryNames: "[name]-[hash]",
  loader: { ".svg": "dataurl" },
  splitting: true,
});
// The server-rendered pages link to these by name.
const stable = await build({
  ...options,
  entryPoints: ["src/styles/base.css", "src/theme.ts", "src/icon.svg"],
  entryNames: "[name]",
  format: "iife",
  loader: { ".svg": "copy" },
});

/** For each entry point: its file, then the chunks that it needs before it can run. */
function manifest({ outputs }) {
  const entries = Object.entries(outputs).filter(([, output]) => output.entryPoint?.startsWith("src/"));
  return Object.fromEntries(
    entries.map(([path, { entryPoint, imports }]) => {
      const chunks = imports.filter(({ kind }) => kind === "import-statement").map((chunk) => chunk.path);
      return [parse(entryPoint).name, [path, ...chunks].map((file) => `dashboard/${basename(file)}`)];
    }),
  );
}

function licenses({ inputs }) {
  const folders = Object.keys(inputs).flatMap(
    (path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  );
  return [...new Set(folders)].sort().map((folder) => {
    const files = readdirSync(folder).filter((name) => /^licen[cs]e/i.test(name));
    const texts = files.map((name) => readFileSync(join(folder, name), "utf8"));
    return [`# ${folder.split("node_modules/").pop()}`, ...texts].join("\n\n");
  });
}

rmSync(outdir, { recursive: true, force: true });
mkdirSync(outdir, { recursive: true });
for (const { path, contents } of [...hashed.outputFiles, ...stable.outputFiles]) {
  writeFileSync(path, contents);
  writeFileSync(`${path}.gz`, gzipSync(contents, { level: 9 }));
  writeFileSync(`${path}.br`, brotliCompressSync(contents));
}
writeFileSync(join(outdir, "manifest.json"), JSON.stringify(manifest(hashed.metafile)));
writeFileSync(join(outdir, "LICENSES.txt"), licenses(hashed.metafile).join("\n\n"));
