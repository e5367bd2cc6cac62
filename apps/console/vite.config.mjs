import { defineConfig } from 'vite';

// The node serves these files by name: see libs/console/src/page.controller.ts.
export default defineConfig({
  base: './',
  build: {
    outDir: '../../dist/apps/console',
    emptyOutDir: true,
    modulePreload: false,
    license: { fileName: 'licenses.txt' },
    rolldownOptions: { output: { entryFileNames: 'console.js', assetFileNames: 'console[extname]' } },
  },
});
