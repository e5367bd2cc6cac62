import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { copyOfProject, sh, temporaryFolder } from './shell.js';

/** Follows the Dockerfile in folders, one for each stage. An instruction that it does not know is an error. */
export async function buildImage(scope) {
  const context = await copyOfProject(scope);
  const allowed = readFileSync('.dockerignore', 'utf8')
    .split('\n')
    .filter((line) => line.startsWith('!'))
    .map((line) => line.slice(1));
  const stages = {};
  let image;
  const instructions = {
    FROM([base, , name]) {
      image = stages[name] = { base, root: temporaryFolder(scope), env: {} };
    },
    WORKDIR([path]) {
      mkdirSync((image.workdir = join(image.root, path)), { recursive: true });
    },
    COPY(words) {
      const from = words[0].startsWith('--from=') ? stages[words.shift().slice('--from='.length)].root : context;
      const target = join(image.workdir, words.pop());
      for (const source of words) {
        if (from === context && !allowed.includes(source)) throw new Error(`.dockerignore leaves out ${source}`);
        const isFolder = statSync(join(from, source)).isDirectory();
        cpSync(join(from, source), isFolder ? target : join(target, basename(source)), {
          recursive: true,
          verbatimSymlinks: true,
        });
      }
    },
    RUN: (words) => sh(words.join(' '), image.workdir, image.env),
    ENV: (words) => Object.assign(image.env, Object.fromEntries(words.map((word) => word.split('=')))),
    USER: ([user]) => (image.user = user),
    EXPOSE: (ports) => (image.ports = ports),
    ENTRYPOINT: (words) => (image.entrypoint = JSON.parse(words.join(' '))),
    CMD: (words) => (image.cmd = JSON.parse(words.join(' '))),
  };
  for (const line of readFileSync('Dockerfile', 'utf8').split('\n')) {
    const [instruction, ...words] = line.split(' ');
    if (instruction !== '' && instruction !== '#') await instructions[instruction](words);
  }
  return image;
}
