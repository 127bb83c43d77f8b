// Each layer may import from its own and from those before it. Imports of types alone are free.
const layers = [
  ['core'],
  ['improve', 'models', 'store', 'processes'],
  ['tasks', 'testing', 'mcp', 'workspace', 'application'],
  ['runner', 'tools', 'validation', 'candidates', 'events', 'tracing'],
  ['runtime', 'harness'],
  ['inspect', 'server', 'workers'],
  ['cli'],
]
const folders = (names) => `^src/(${names.join('|')})/`

module.exports = {
  forbidden: [
    { name: 'no-cycle', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'installed',
      comment: 'An install of the package brings none of these.',
      severity: 'error',
      from: {},
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'] },
    },
    ...layers.slice(0, -1).map((layer, index) => ({
      name: `direction-${layer[0]}`,
      severity: 'error',
      from: { path: folders(layer) },
      to: { path: folders(layers.slice(index + 1).flat()) },
    })),
    {
      name: 'no-io',
      comment: 'The fold and the improvement core do no I/O, and know no host.',
      severity: 'error',
      from: { path: folders(['core', 'improve']) },
      to: {
        pathNot: [folders(['core', 'improve']), '^(node:)?crypto$', '^node_modules/(zod|canonicalize)/'],
      },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
}
