// Bundles the console into ../static, or into the folder that is given, with the licences of what it bundles.
const esbuild = require("esbuild");
const fs = require("node:fs");
const path = require("node:path");
const { dependencies } = require("./package.json");

const output = path.resolve(process.argv[2] ?? path.join(__dirname, "../static"));
const modules = path.resolve(require.resolve("esbuild/package.json"), "../..");

const { metafile } = esbuild.buildSync({
  absWorkingDir: __dirname,
  entryPoints: { console: "main.jsx" },
  outdir: output,
  nodePaths: [modules],
  bundle: true,
  minify: true,
  lineLimit: 500,
  format: "esm",
  target: "es2022",
  jsx: "automatic",
  jsxImportSource: "preact",
  legalComments: "none",
  banner: { js: "// Built from ../web. The licences of the libraries in it are in notices.txt." },
  metafile: true,
});

for (const input of Object.keys(metafile.inputs)) {
  const name = input.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1];
  if (name && !dependencies[name]) throw new Error(`${name} is bundled, so package.json must pin it`);
}

const notices = Object.entries(dependencies).map(
  ([name, version]) => `== ${name} ${version}\n\n${fs.readFileSync(path.join(modules, name, "LICENSE"), "utf8").trim()}\n`,
);
fs.writeFileSync(path.join(output, "notices.txt"), ["tarn's web console includes these libraries.\n", ...notices].join("\n"));
