// Bundles the service into one file, which needs only Node, with its packages' licences beside it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { argv } from "node:process";
import { build } from "esbuild";

const output = argv[2] ?? "dist";
const { metafile } = await build({
  entryPoints: ["src/main.ts"],
  outfile: `${output}/server.cjs`,
  bundle: true,
  platform: "node",
  target: "node18",
  define: { "process.env.NODE_ENV": '"production"' },
  external: ["pg-native", "bufferutil", "utf-8-validate"],
  metafile: true,
  logLevel: "warning",
});

const folders = new Set(
  Object.keys(metafile.inputs).flatMap(
    (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  ),
);
const notices = [...folders].sort().map((folder) => {
  const read = (name) => readFileSync(`${folder}/${name}`, "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
});
writeFileSync(`${output}/licences.txt`, notices.join("\n\n"));
