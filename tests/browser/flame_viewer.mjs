// Checks of the flame graph viewer. run.sh starts them.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {resolve} from 'node:path';
import {after, before, describe, it} from 'node:test';
import {ViewerPage} from './viewer_page.mjs';

const program = resolve(process.argv[2]);
const folder = mkdtempSync(`${tmpdir()}/lbrsim-browser-`);
const [truth, answer] = [0, 1];
let page;
let browser;

function lbrsim(...words) {
  return execFileSync(program, words, {cwd: folder, encoding: 'utf8'});
}

function simulate(name, scenario, ...flags) {
  writeFileSync(`${folder}/${name}.yaml`, scenario);
  lbrsim('run', `${name}.yaml`, '-o', name, '--html', `${name}.html`, ...flags);
}

/**
 * Ten samples of one weight, and another tool's answers, some of which are spoilt:
 *
 *       truth                          answer
 *   3   _start main parse walk leaf    the same
 *   2   _start main parse walk leaf    _start main [gap] leaf; `main` at 0.9 and 0.6
 *   1   _start main parse walk leaf    _start main render walk leaf
 *   4   _start main render walk leaf   the same
 */
function makeSpoiltCase() {
  simulate('spoilt', `
sampling: {period: manual, samples: 10}
functions:
  main: [{loop: 6, do: [call: parse]}, {loop: 4, do: [call: render]}]
  parse: [call: walk]
  render: [call: walk]
  walk: [call: leaf]
  leaf: [sample]
`, '--stitch', 'none');
  const samples = lbrsim('truth', 'spoilt').trim().split('\n').map((line) => JSON.parse(line));
  [0.9, 0.6].forEach((confidence, number) => {
    const sample = samples[3 + number];
    const [main, start] = sample.calls.slice(2);
    const outer = [{...main, confidence}, {...start, confidence: 0.99}];
    Object.assign(sample, {complete: false, calls: [], outer_calls: outer});
  });
  samples[5].calls = samples[9].calls;
  writeFileSync(`${folder}/tool`, samples.map((sample) => `${JSON.stringify(sample)}\n`).join(''));
  lbrsim('score', 'spoilt', '--stitch', 'none', '--stacks', 'tool', '--html', 'spoilt.html');
}

/** Opens a page, makes the checks, and sees that the page had no error and loaded nothing. */
function onPage(name, title, check) {
  it(title, {timeout: 120000}, async () => {
    await page.open(`${folder}/${name}.html`);
    await check();
    assert.deepEqual(browser.errors, []);
    assert.equal(browser.requests.length, 1);
  });
}

async function expectLabels(graph, words) {
  assert.equal((await page.labels(graph)).join(' ').replace(' unknown calls', ''), words);
}

async function expectText(selector, text) {
  assert.equal(await page.text(selector), text);
}

const wholeTruth = '_start main parse render walk walk leaf leaf';
const colours = {recorded: '8ecaf0ff', missing: 'dcdcdcff', wrong: 'd5500aff', match: 'c4009bff'};

function checkComparison() {
  onPage('spoilt', 'names both sides at the first look', async () => {
    await expectLabels(truth, wholeTruth);
    await expectLabels(answer, '_start main parse render [gap] walk walk leaf leaf leaf');
  });

  onPage('spoilt', 'divides a box by its colours, and hatches a gap', async () => {
    assert.deepEqual(await page.coloursAt(truth, 0.25, 2), [colours.recorded]);
    assert.deepEqual(await page.coloursAt(truth, 0.35, 2), [colours.missing]);
    assert.deepEqual(await page.coloursAt(answer, 0.75, 2), [colours.wrong]);
    assert.deepEqual(await page.coloursAt(answer, 0.85, 2), ['7b8594ff', 'ffffffff']);
  });

  onPage('spoilt', 'tells the origin and the confidence of a frame', async () => {
    const [name, size, ...origins] = await page.tipAt(answer, 0.5, 1);
    assert.deepEqual([name, size], ['main', '100% of all · 10 samples']);
    const inferred = '20% inferred, confidence 75% on average';
    assert.deepEqual(origins.slice(0, 3),
      ['70% recorded in the sample', inferred, '10% wrong, stitched from an earlier ring']);
    assert.ok((await page.tipAt(truth, 0.5, 1)).includes(inferred));
    assert.deepEqual(await page.tipAt(truth, 0.5, 5), []);
  });

  onPage('spoilt', 'tells what the other side has', async () => {
    assert.deepEqual((await page.tipAt(truth, 0.1, 2)).slice(-2), ['33.3% [gap]', '16.7% render']);
    assert.equal((await page.tipAt(answer, 0.5, 2)).pop(), '20% parse');
    assert.equal((await page.tipAt(answer, 0.9, 2)).pop(), 'It hides 2 true calls.');
  });

  onPage('spoilt', 'shows the samples of a clicked frame on both sides', async () => {
    await page.clickAt(answer, 0.9, 2);
    await expectLabels(answer, '_start main [gap] leaf');
    await expectLabels(truth, '_start main parse walk leaf');
    await expectText('.trail', 'tool: [gap] ✕ 2 samples, 20% of all');
    assert.equal((await page.tipAt(truth, 0.5, 1))[1], '100% of the zoom · 2 samples');
    await page.clickButton('← Back');
    await page.clickAt(truth, 0.1, 2);
    await page.clickAt(answer, 0.6, 2);
    await expectText('.trail', 'truth: parse ✕ tool: render ✕ 1 sample, 10% of all');
    await page.clickAt(truth, 0.5, 0);
    await expectLabels(truth, wholeTruth);
  });

  onPage('spoilt', 'keeps a zoom into the truth for another resolver', async () => {
    await page.clickAt(truth, 0.1, 2);
    await page.switchTo('none');
    await expectLabels(answer, '_start main parse walk leaf');
    await expectText('.misattributions tbody', 'None');
  });

  onPage('spoilt', 'gives the matched share of each side', async () => {
    assert.equal(await page.search('ARS'), 'Matched: truth 60%, tool 30%');
    assert.deepEqual(await page.coloursAt(truth, 0.1, 2), [colours.match]);
    assert.notDeepEqual(await page.coloursAt(truth, 0.8, 2), [colours.recorded]);
    await browser.press('Escape');
    // A stack with two matches counts once.
    assert.equal(await page.search('/^(parse|walk)$/'), 'Matched: truth 100%, tool 80%');
    await browser.press('Escape');
    assert.equal(await page.search('"ars"'), 'Matched: truth 0%, tool 0%');
    await browser.press('Enter');
    await expectLabels(truth, '');
    await browser.press('Escape', 'Escape', 'Escape');
    assert.match(await page.search('/(/'), /Invalid regular expression/);
    await browser.press('Escape');
    await page.search('render');
    await browser.press('Enter');
    await expectText('.matched', 'Matched in the zoom: truth 80%, tool 100%');
  });

  onPage('spoilt', 'inverts, and keeps the zoom', async () => {
    await page.clickButton('Invert');
    await expectLabels(truth, 'leaf walk parse render main main _start _start');
    await expectLabels(answer,
      'leaf walk [gap] render parse main main main _start _start _start');
    await page.clickAt(answer, 0.25, 3);
    await expectText('.trail', 'tool: render ✕ 5 samples, 50% of all');
    await page.clickButton('Invert');
    await page.clickAt(answer, 0.5, 3);
    await expectText('.trail', 'tool: render ✕ tool: walk ✕ 5 samples, 50% of all');
    await page.clickAt(answer, 0.5, 4);
    await expectText('.trail', 'tool: render ✕ tool: leaf ✕ 5 samples, 50% of all');
  });

  onPage('spoilt', 'lists the misattributed functions, and leads to their samples', async () => {
    await expectText('.misattributions tbody tr',
      'parse 60% 30% 30% 0% | walk 100% 80% 20% 0% | render 40% 50% 0% 10%');
    await page.clickButton('added');
    await expectText('.misattributions td button', 'render');
    await page.clickButton('render');
    await expectLabels(truth, '_start main parse walk leaf');
    await expectLabels(answer, '_start main render walk leaf');
    await expectText('.matched', 'Matched in the zoom: truth 0%, tool 100%');
  });

  onPage('spoilt', 'works by keyboard', async () => {
    // Past two resolvers, the search field, Invert, Fit and Back.
    await browser.press(...Array(7).fill('Tab'));
    await expectText('.tip .name', '_start');
    await browser.press('ArrowUp', 'ArrowUp', 'ArrowRight');
    await expectText('.tip .name', 'render');
    await browser.press('Enter', 'i');
    await expectLabels(answer, 'leaf walk render main _start');
    await browser.press('i', 'Escape');
    await expectLabels(truth, wholeTruth);
    // Past the other graph, and the list's three orders.
    await browser.press(...Array(5).fill('Tab'), 'ArrowDown', 'Enter');
    await expectText('.trail', 'misattributed: walk ✕ 2 samples, 20% of all');
    await browser.press('0');
    await expectLabels(truth, wholeTruth);
  });
}

const gapping = ['--stitch', 'best', '--min-confidence', '0.9'];
const markupName = '</script><img src=x onerror="document.title=1"><!--<script>ü';

function makeOtherCases() {
  simulate('chain', `
sampling: {period: manual, samples: 1}
chains: {f: {length: 200, leaf: [sample]}}
entry: f1
`, '--stitch', 'none');
  simulate('narrow', `
sampling: {period: manual, samples: 400}
functions:
  main: [call: a, {loop: 399, do: [call: z]}]
  a: [call: b]
  b: [sample]
  z: [sample]
`, '--stitch', 'none');
  simulate('markup', `
sampling: {period: manual, samples: 1}
entry: &name ${JSON.stringify(markupName)}
functions: {*name : [call: f1]}
chains: {f: {length: 33, leaf: [sample]}}
`, '--stitch', 'none');
  simulate('forks', `
sampling: {period: manual, samples: 100}
functions:
  main: [sample, call: start]
  start: [call: parse, call: render]
  parse: [call: f1]
  render: [call: f1]
chains: {f: {length: 40, leaf: [sample]}}
`, '--stitch', 'none');
  lbrsim('truth', 'spoilt', '--format', 'html', '-o', 'true.html');
  lbrsim('report', '-i', 'forks', ...gapping, '--format', 'html', '-o', 'report.html');
  lbrsim('run', 'recursion-100000', 'chain.yaml', '--stitch', 'none', '--html', 'two.html');
}

function checkOtherPages() {
  onPage('chain', 'draws a cut stack level with its truth', async () => {
    assert.equal((await page.labels(truth))[1], 'f1');
    // The ring has the last 32 calls, so [cut] is followed by f168.
    await page.clickAt(answer, 0.5, 1);
    assert.equal((await page.tipAt(answer, 0.5, 3))[0], 'f168');
    assert.equal((await page.tipAt(truth, 0.5, 3))[0], 'f168');
    await browser.press('f');
    await expectLabels(truth, '');
    assert.deepEqual(await page.coloursAt(truth, 0.5, 30), [colours.recorded]);
  });

  onPage('narrow', 'shows and zooms a frame that is too narrow for a box', async () => {
    assert.deepEqual((await page.tipAt(truth, 0, 3)).slice(0, 2),
      ['b', '0.25% of all · 1 sample · 0.25% self']);
    await page.clickAt(truth, 0, 3);
    await expectLabels(answer, '_start main a b');
  });

  onPage('markup', 'keeps names as text', async () => {
    assert.equal((await page.labels(truth))[1], markupName);
    assert.equal((await page.tipAt(truth, 0.5, 1))[0], markupName);
    await page.clickButton(markupName);
    assert.ok((await page.text('.trail')).includes('misattributed: </script><img src=x'));
    assert.equal(await browser.value('document.querySelectorAll("img").length'), 0);
  });

  onPage('true', 'shows the truth alone, and claims no origin for it', async () => {
    await expectLabels(0, `spoilt ${wholeTruth}`);
    assert.deepEqual(await page.tipAt(0, 0.1, 3), ['parse', '60% of all · 6 samples']);
    await expectText('.misattributions:not([hidden]), .viewer .legend', '');
  });

  onPage('report', 'gives a report the confidences that script prints', async () => {
    const confidences = lbrsim('script', '-i', 'forks', ...gapping, '--format', 'jsonl').trim()
      .split('\n').flatMap((line) => (JSON.parse(line).outer_calls || []).slice(0, 1))
      .map(({confidence}) => confidence);
    const mean = confidences.reduce((sum, each) => sum + each) / confidences.length;
    const tip = (await page.tipAt(0, 0.5, 3)).join('\n');
    assert.match(tip, /^start\n/);
    assert.ok(Math.abs(tip.match(/inferred, confidence >?([\d.]+)%/)[1] - 100 * mean) < 0.11, tip);
    assert.equal((await page.tipAt(0, 0.5, 4))[0], '[gap]');
  });

  onPage('two', 'reaches the leaf of 100,000 calls, and leaves the next case alone', async () => {
    await browser.press('/', 'Escape', 'End');
    assert.match(await page.text('.tip'), /100% self/);
    await browser.press('i');
    assert.deepEqual([(await page.labels(0)).includes('_start'), (await page.labels(2))[0]],
      [false, '_start']);
  });

  it('leaves a picture with names where scripts are off', async () => {
    await browser.send('Emulation.setScriptExecutionDisabled', {value: true});
    await browser.open(`${folder}/spoilt.html`);
    assert.match(await page.text('.viewer'), /parse.*\[gap\].*need the page's script/);
    await browser.send('Emulation.setScriptExecutionDisabled', {value: false});
  });
}

describe('the flame graph viewer', () => {
  before(async () => {
    makeSpoiltCase();
    makeOtherCases();
    page = await ViewerPage.start(`${folder}/browser`);
    ({browser} = page);
  });
  after(async () => {
    if (browser) await browser.close();
    rmSync(folder, {recursive: true, maxRetries: 5});
  });
  checkComparison();
  checkOtherPages();
});
