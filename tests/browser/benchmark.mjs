// Times the flame graph viewer, from each action to the next frame on the screen.
// usage: node benchmark.mjs LBRSIM FOLDER

import {execFileSync} from 'node:child_process';
import {mkdirSync, statSync, writeFileSync} from 'node:fs';
import {ViewerPage} from './viewer_page.mjs';

const [program, folder] = process.argv.slice(2);

/** Each level takes one of four ways, so that next to no two samples share a stack. */
const scenario = `name: many-stacks
sampling: {period: manual, samples: 105_000}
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
  lbrsim('run', 'many.yaml', '--stitch', 'perf,best', '-o', 'case',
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
  await browser.send('Performance.enable');
  const cpuMilliseconds = async () => {
    const {metrics} = await browser.send('Performance.getMetrics');
    return Math.round(1000 * metrics.find(({name}) => name === 'ThreadTime').value);
  };
  const times = new Map(Object.keys(actions).map((name) => [name, {wall: [], cpu: []}]));
  for (let round = 0; round < 5; round++) {
    for (const [name, act] of Object.entries(actions)) {
      // That clock starts again with each page.
      const start = {cpu: name === 'open' ? 0 : await cpuMilliseconds(), wall: Date.now()};
      await act();
      await browser.nextFrame();
      times.get(name).wall.push(Date.now() - start.wall);
      // The overview follows a moment later.
      await browser.value('new Promise((done) => setTimeout(done, 100))');
      times.get(name).cpu.push(await cpuMilliseconds() - start.cpu);
    }
  }
  await browser.close();
  const summary = (taken) => {
    taken.sort((one, other) => one - other);
    return `${taken[2]} (${taken[4]})`.padStart(16);
  };
  console.log(`${'ms, median (worst)'.padEnd(22)}   to the screen  CPU, in all`);
  for (const [name, {wall, cpu}] of times) {
    console.log(name.padEnd(22) + summary(wall) + summary(cpu));
  }
}

main();
