// Times the flame graph viewer, from each action to the next frame on the screen.
// usage: node benchmark.mjs LBRSIM FOLDER

import {execFileSync} from 'node:child_process';
import {mkdirSync, statSync, writeFileSync} from 'node:fs';
import {ViewerPage} from './viewer_page.mjs';

const [program, folder] = process.argv.slice(2);

/** Each level takes one of four ways, so that next to no two samples share a stack. */
const scenario = `name: many-stacks
sampling: {period: manual, samples: 100_000}
functions:
  main: [{call: evaluate, depth: 20..40}]
  evaluate: [{recurse: {add: 12, multiply: 4, apply: 2, index: 1}, else: [sample]}]
  add: [call: evaluate]
  multiply: [call: evaluate]
  apply: [call: evaluate]
  index: [call: evaluate]
`;

function lbrsim(...words) {
  return execFileSync(program, words, {cwd: folder, encoding: 'utf8', maxBuffer: 2 ** 30});
}

async function main() {
  mkdirSync(folder, {recursive: true});
  writeFileSync(`${folder}/many.yaml`, scenario);
  lbrsim('run', 'many.yaml', '--samples', '120000', '--stitch', 'perf,best', '-o', 'case',
    '--html', 'page.html');
  const stacks = lbrsim('truth', 'case', '--format', 'folded').split('\n').length - 1;
  const megabytes = (statSync(`${folder}/page.html`).size / 1e6).toFixed(1);
  console.log(`${stacks} distinct true stacks, in a page of ${megabytes} MB`);

  const page = await ViewerPage.start(`${folder}/browser`);
  const {browser} = page;
  const actions = {
    'open': () => page.open(`${folder}/page.html`),
    'point at the root': () => page.tipAt(0, 0.5, 0),
    'zoom': () => page.clickAt(0, 0.2, 5),
    'back': () => browser.press('Escape'),
    'invert': () => browser.press('i'),
    'invert again': () => browser.press('i'),
    'search': () => page.search('index'),
    'choose from the list': () => page.clickButton('index'),
    'another resolver': () => page.switchTo('perf'),
  };
  const times = new Map(Object.keys(actions).map((name) => [name, []]));
  for (let round = 0; round < 5; round++) {
    for (const [name, act] of Object.entries(actions)) {
      const start = Date.now();
      await act();
      await browser.nextFrame();
      times.get(name).push(Date.now() - start);
      // The overview follows a moment later, and is not to be charged to the next action.
      await browser.value('new Promise((done) => setTimeout(done, 100))');
    }
  }
  await browser.close();
  console.log(`${''.padEnd(22)}median ms  worst ms`);
  for (const [name, taken] of times) {
    taken.sort((one, other) => one - other);
    console.log(name.padEnd(22) + String(taken[2]).padStart(9) + String(taken[4]).padStart(10));
  }
}

main();
