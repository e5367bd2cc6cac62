import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import security from 'eslint-plugin-security';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default defineConfig(
  { ignores: ['.scratch', 'dist', 'coverage', 'libs/protocol/src/generated'] },
  js.configs.recommended,
  security.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      // It flags every computed index, typed or not.
      'security/detect-object-injection': 'off',
    },
  },
  {
    files: ['apps/**/*.{ts,tsx}', 'libs/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-extraneous-class': ['error', { allowWithDecorator: true }],
      // Nest declares its options as classes and takes object literals for them.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  {
    files: ['apps/console/src/**'],
    plugins: { 'react-hooks': hooks },
    rules: {
      'react-hooks/rules-of-hooks': 'error',
      'react-hooks/exhaustive-deps': 'error',
      // The server's code cannot run in a browser.
      '@typescript-eslint/no-restricted-imports': [
        'error',
        { patterns: [{ group: ['@a2a/*', 'node:*'], allowTypeImports: true }] },
      ],
    },
  },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended] },
  {
    // These take paths from whoever runs them, and none from a caller.
    files: ['apps/**', 'bench/**', 'libs/local/**', 'scripts/**', 'test/**'],
    rules: { 'security/detect-non-literal-fs-filename': 'off' },
  },
);
