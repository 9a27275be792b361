import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    {
      name: "lua",
      transform: (source, id) => (id.endsWith(".lua") ? `export default ${JSON.stringify(source)}` : undefined),
    },
  ],
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: "100%",
    isolate: false,
    unstubEnvs: true,
  },
});
