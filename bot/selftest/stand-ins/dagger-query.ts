// The SDK sends only one kind of GraphQL: a chain of single fields, whose arguments are JSON.

export interface Field {
  name: string;
  // oxlint-disable-next-line typescript/no-explicit-any -- each field has arguments of its own
  args: Record<string, any>;
}

const TOKEN = /"(?:[^"\\]+|\\.)*"|\.\.\. on \w+|[\w.-]+|[{}()[\]:,]/g;

export function parseChain(query: string): Field[] {
  const tokens: string[] = query.match(TOKEN) ?? [];
  const chain: Field[] = [];

  for (let token; (token = tokens.shift());) {
    if (/^\w+$/.test(token)) chain.push({ name: token, args: {} });
    if (token !== '(') continue;

    const inside = tokens.splice(0, tokens.indexOf(')'));
    const json = inside.map((part, index) => (inside[index + 1] === ':' ? `"${part}"` : part));
    chain.splice(-1, 1, { name: chain.at(-1)?.name ?? '', args: JSON.parse(`{${json.join('')}}`) });
  }
  return chain;
}

/** The answer to a chain: its last field's value, inside all the others. */
export function nest(chain: Field[], value: unknown): unknown {
  return chain.reduceRight((inner, { name }) => ({ [name]: inner }), value);
}
