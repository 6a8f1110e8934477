// Leaves a gzip copy beside each text file, which the API sends to browsers that take it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import type { Plugin } from "vite";

export function precompress(): Plugin {
  return {
    name: "precompress",
    writeBundle({ dir = "dist" }, bundle) {
      for (const [name, file] of Object.entries(bundle)) {
        if (!/\.(js|css|json)$/.test(name)) continue;
        const bytes = file.type === "chunk" ? file.code : file.source;
        writeFileSync(join(dir, `${name}.gz`), gzipSync(bytes));
      }
    },
  };
}
