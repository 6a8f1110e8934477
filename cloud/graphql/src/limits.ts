import {
  type DocumentNode,
  type FragmentDefinitionNode,
  Kind,
  type SelectionSetNode,
} from "graphql";

/** docs/graphql.md lists these. */
export const limits = {
  requestBytes: 64 * 1024,
  requestMs: 5_000,
  selections: 500,
  depth: 20,
  usualRows: 100,
  rows: 20_000,
  resultBytes: 32 * 1024 * 1024,
  queryMs: 5_000,
  waitingQueries: 200,
  subscriptions: 200,
  connections: 1_000,
};

/** A request that gets no data. The status is HTTP's. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Refuses a document that is too large once its fragments are written out. It takes no longer
 * than the limits allow, even for fragments that multiply or spread themselves.
 */
export function checkSize(document: DocumentNode): void {
  const fragments = new Map<string, FragmentDefinitionNode>();
  const reached = new Set<FragmentDefinitionNode>();
  let selections = 0;

  const walk = (set: SelectionSetNode | undefined, depth: number): void => {
    for (const selection of set?.selections ?? []) {
      if (depth > limits.depth) {
        throw new Refusal(400, `the query is nested more than ${limits.depth} deep`);
      }
      if (++selections > limits.selections) {
        throw new Refusal(400, `the query selects more than ${limits.selections} fields`);
      }
      if (selection.kind !== Kind.FRAGMENT_SPREAD) {
        walk(selection.selectionSet, depth + 1);
        continue;
      }
      const fragment = fragments.get(selection.name.value);
      if (fragment) reached.add(fragment);
      walk(fragment?.selectionSet, depth);
    }
  };

  for (const node of document.definitions) {
    if (node.kind === Kind.FRAGMENT_DEFINITION) fragments.set(node.name.value, node);
  }
  for (const node of document.definitions) {
    if (node.kind === Kind.OPERATION_DEFINITION) walk(node.selectionSet, 1);
  }
  for (const node of document.definitions) {
    if (node.kind === Kind.FRAGMENT_DEFINITION && !reached.has(node)) walk(node.selectionSet, 1);
  }
}

/** Refuses a JSON value, such as a filter, that is nested too deeply. */
export function checkNesting(value: unknown, depth = 0): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > limits.depth) {
    throw new Refusal(400, `an argument is nested more than ${limits.depth} deep`);
  }
  for (const member of Object.values(value)) checkNesting(member, depth + 1);
}
