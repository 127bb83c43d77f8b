import type { JSONSchema7, LanguageModelV3FunctionTool } from '@ai-sdk/provider'

type Tools = LanguageModelV3FunctionTool[]

/** Returns a function that words tools as providers take them. Each list of tools is worded once. */
export function toolWording(extra: Partial<LanguageModelV3FunctionTool>): (tools: Tools) => Tools {
  const worded = new WeakMap<Tools, Tools>()
  return (tools) => {
    const known =
      worded.get(tools) ??
      tools.map((tool) => ({ ...tool, ...extra, inputSchema: asObject(tool.inputSchema) }))
    worded.set(tools, known)
    return known
  }
}

/**
 * Anthropic and OpenAI refuse every request in which a tool's schema is not an object at its top, as that of
 * a union is not. The model is shown the fields of all the branches, and the call is held to the real schema.
 */
function asObject({ anyOf, oneOf, allOf, ...schema }: JSONSchema7): JSONSchema7 {
  const properties = { ...schema.properties }
  if (!anyOf && !oneOf && !allOf) return { ...schema, type: 'object', properties }

  const branches = [anyOf, oneOf, allOf].flat().filter((branch) => typeof branch === 'object')
  const fields = new Map<string, JSONSchema7[]>()
  for (const [name, field] of branches.flatMap((branch) =>
    Object.entries(asObject(branch).properties ?? {}),
  )) {
    fields.set(name, [...(fields.get(name) ?? []), field as JSONSchema7])
  }
  for (const [name, forms] of fields)
    properties[name] ??= forms.length > 1 ? { anyOf: forms } : (forms[0] ?? {})
  const rule = `The arguments must also fit this schema: ${JSON.stringify({ anyOf, oneOf, allOf })}`
  return { ...schema, type: 'object', properties, description: `${schema.description ?? ''} ${rule}`.trim() }
}
