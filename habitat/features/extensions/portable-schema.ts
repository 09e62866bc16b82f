import type { JSONSchema7 } from '@ai-sdk/provider';

/**
 * Puts the input schema of an added tool in a form that every provider takes. Providers refuse a
 * whole request if one tool's root is not a plain object, so alternatives there are merged. The tool
 * itself still checks its input against the original.
 */
export function portableSchema(schema: JSONSchema7): JSONSchema7 {
  const { $schema: _dialect, anyOf = [], oneOf = [], allOf = [], ...root } = schema;
  const properties = [...anyOf, ...oneOf, ...allOf, root].flatMap((part) =>
    typeof part === 'object' ? Object.entries(part.properties ?? {}) : [],
  );

  const merged = [...Map.groupBy(properties, ([name]) => name)].map(([name, entries]) => {
    const forms = [...new Map(entries.map(([, form]) => [JSON.stringify(form), form])).values()];
    return [name, forms.length === 1 ? forms[0] : { anyOf: forms }];
  });
  return { ...root, type: 'object', properties: Object.fromEntries(merged) };
}
