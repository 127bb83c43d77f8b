export interface WorkspaceDefinition {
  /** The folder to work on, from the app's own. */
  path: string
  /** Paths that the agent can't change, written as in .gitignore. By default, tests and what runs them. */
  protect?: readonly string[]
  /** Paths to leave out of the copy, beside those in the folder's .gitignore files. */
  ignore?: readonly string[]
  /** `none` runs commands with all of your rights. */
  sandbox?: 'required' | 'none'
  /** More folders that commands may read, such as a toolchain. */
  expose?: readonly string[]
  /** Variables for commands, which get none of yours. */
  env?: Record<string, string>
  /** The longest that a command may take, in milliseconds. */
  timeout?: number
  /** Whether a person must approve the diff before it is applied. */
  approval?: boolean
}

export const DEFAULT_PROTECTED = [
  ...['test/', 'tests/', '__tests__/', '__snapshots__/', 'spec/', 'testdata/', 'fixtures/'],
  ...['*.test.*', '*.spec.*', '*_test.*', 'test_*.py', 'conftest.py', 'pytest.ini'],
  ...['package.json', '.npmrc', 'jest.config.*', 'vitest.config.*'],
]
