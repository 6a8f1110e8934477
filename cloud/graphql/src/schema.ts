import simplify from "@graphile-contrib/pg-simplify-inflector";
import { NodePlugin, type Plugin } from "graphile-build";
import { makeJSONPgSmartTagsPlugin } from "graphile-utils";
import type { GraphQLSchema } from "graphql";
import type pg from "pg";
import { createPostGraphileSchema } from "postgraphile-core";
import filters from "postgraphile-plugin-connection-filter";
import { checkNesting, limits } from "./limits";
import type { Settings } from "./settings";

/** What one execution of an operation has, and has left. */
export interface Context {
  pgClient: { query: (text: string, values?: unknown[]) => Promise<pg.QueryResult> };
  rowsLeft: number;
}

interface QueryBuilder {
  context: Context;
  first: (rows: number) => void;
}

/** Every list has a length, and all the lists of an operation share one allowance. */
const boundedLists: Plugin = (builder) => {
  builder.hook("GraphQLObjectType:fields:field:args", (args, _build, context) => {
    if (!context.scope.isPgFieldConnection) return args;
    const addGenerator = context.addArgDataGenerator as (generator: unknown) => void;
    addGenerator((given: { first?: number | null; last?: number | null; filter?: unknown }) => {
      checkNesting(given.filter);
      const rows = given.first ?? given.last;
      const pgQuery = (query: QueryBuilder) => {
        if (rows == null) query.first(limits.usualRows);
        else if (rows < 0) throw new Error("first and last cannot be negative");
        query.context.rowsLeft -= rows ?? limits.usualRows;
        if (query.context.rowsLeft < 0) {
          throw new Error(`the query asks for more than ${limits.rows} rows: page with "after"`);
        }
      };
      return { pgQuery };
    });
    return args;
  });
};

/** Drops `query`, a field for Relay 1 that nests the root within itself. */
const flatRoot: Plugin = (builder) => {
  builder.hook("GraphQLObjectType:fields", (fields, _build, { scope }) =>
    scope.isRootQuery
      ? Object.fromEntries(Object.entries(fields).filter(([name]) => name !== "query"))
      : fields,
  );
};

/** A view has no key of its own. With REST's, cursors stay right while rows come and go. */
function describeViews(views: Settings["views"]): Plugin {
  const changes = {
    name: "event_changes",
    description: "Events, withdrawn ones too, with the revision of their last change",
    key: ["id"],
  };
  const described = [...views, changes].map(
    ({ name, description, key }) =>
      [`api.${name}`, { description, tags: { primaryKey: key.join(",") } }] as const,
  );
  const hidden = { tags: { omit: true as const } };
  return makeJSONPgSmartTagsPlugin({
    version: 1,
    config: {
      class: { ...Object.fromEntries(described), "api.window_changes": hidden },
      attribute: { changed_in: hidden, "api.readings.track": hidden },
    },
  });
}

/** The `api` views as queries, and each again as a subscription. There is no mutation. */
export function generateSchema(pool: pg.Pool, views: Settings["views"]): Promise<GraphQLSchema> {
  return createPostGraphileSchema(pool, "api", {
    live: true,
    disableDefaultMutations: true,
    dynamicJson: true,
    skipPlugins: [NodePlugin],
    appendPlugins: [describeViews(views), simplify, filters, boundedLists, flatRoot],
  });
}
