import { defineConfig } from "vite";

import { licences } from "./build-steps/licences";
import { outlineMap } from "./build-steps/outline-map";
import { precompress } from "./build-steps/precompress";

export default defineConfig({
  plugins: [outlineMap(), licences(), precompress()],
  // This build of MapLibre loads its worker from a file, so the page needs no `blob:` scripts.
  resolve: { alias: [{ find: /^maplibre-gl$/, replacement: "maplibre-gl/dist/maplibre-gl-csp" }] },
  build: {
    target: "es2022",
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1500,
  },
  server: { proxy: { "/api": process.env.WAYBILL_URL ?? "http://127.0.0.1:8080" } },
});
