import { defineConfig } from "drizzle-kit";

export default defineConfig({
  dialect: "postgresql",
  schema: "schema.ts",
  // An empty URL leaves the connection to the PG* variables.
  dbCredentials: { url: "postgresql://" },
});
