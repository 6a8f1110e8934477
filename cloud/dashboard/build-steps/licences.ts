// Ships the notices of what is bundled, as /licences.txt.
import { readFileSync } from "node:fs";

import type { Plugin } from "vite";

const NOTICES = [
  "@fontsource-variable/inter/LICENSE",
  "maplibre-gl/LICENSE.txt",
  "react/LICENSE",
  "uplot/LICENSE",
  "world-atlas/LICENSE",
];

const MAP_DATA = `Outlines: Natural Earth (naturalearthdata.com), public domain.
Place names: GeoNames (geonames.org), CC BY 4.0, filtered by population and rounded.
`;

export function licences(): Plugin {
  return {
    name: "licences",
    generateBundle() {
      const notices = NOTICES.map(
        (file) => `${file}\n\n${readFileSync(`node_modules/${file}`, "utf8")}`,
      );
      const source = [MAP_DATA, ...notices].join("\n\n");
      this.emitFile({ type: "asset", fileName: "licences.txt", source });
    },
  };
}
