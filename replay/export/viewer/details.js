// What is said about the frame under the pointer or the keyboard's cursor.

import {Kind, isMark, isWrong, kindTraits} from './kinds.js';
import {answerSide, trueSide} from './profile.js';
import {counted, element, shareText, shortened} from './text.js';

/**
 * @typedef {import('./graph.js').Graph} Graph
 * @typedef {import('./graph.js').Spot} Spot
 * @typedef {import('./kinds.js').Colours} Colours
 */

const mostNameLetters = 400;
const mostCounterparts = 3;

/** A weighted mean, and the range of what went into it. */
class Spread {
  constructor() {
    this.weight = 0;
    this.sum = 0;
    this.least = Infinity;
    this.most = -Infinity;
  }

  /**
   * @param {number} value
   * @param {number} weight
   */
  add(value, weight) {
    this.weight += weight;
    this.sum += value * weight;
    this.least = Math.min(this.least, value);
    this.most = Math.max(this.most, value);
  }

  get mean() {
    return this.sum / this.weight;
  }
}

/**
 * @param {string} tone
 * @param {Colours} colours
 */
export function swatch(tone, colours) {
  const made = element('i', {class: tone in colours ? 'swatch' : 'swatch hatched'});
  if (tone in colours) made.style.background = colours[tone];
  return made;
}

/** The figures of one spot, summed over its entries. */
class Findings {
  /**
   * @param {Graph} graph
   * @param {Spot} spot
   */
  constructor(graph, spot) {
    this.graph = graph;
    this.weight = 0;
    this.samples = 0;
    /** Of the stacks that end here. */
    this.ending = 0;
    this.kinds = kindTraits.map(() => ({weight: 0, confidence: new Spread()}));
    /** The true calls in place of a mark, in stacks that are otherwise right. */
    this.hidden = new Spread();
    /** @type {Map<string, number>} What the other side has, where the two differ. */
    this.counterparts = new Map();
    for (const entry of spot.entries) this.add(entry, spot.row);
  }

  /**
   * @param {number} entry
   * @param {number} row
   */
  add(entry, row) {
    const {profile, side, sideNumber} = this.graph;
    const weight = profile.weights[entry];
    const position = this.graph.positionAt(entry, row);
    const kind = side.kinds.at(entry, position);
    this.weight += weight;
    this.samples += profile.samples[entry];
    if (position === side.depth[entry] - 1) this.ending += weight;
    this.kinds[kind].weight += weight;
    const other = profile.hasTruth ? profile.counterpart(sideNumber, entry, position) : -1;
    if (kind === Kind.inferred || kind === Kind.wrongInferred) {
      const inAnswer = sideNumber === answerSide ? position : other;
      const confidence = profile.confidences.at(entry, inAnswer);
      if (confidence > 0) this.kinds[kind].confidence.add(confidence / 1000, weight);
    }
    if (!profile.hasTruth) return;
    if (isMark(kind) && !profile.hasWrongFrame(entry)) {
      this.hidden.add(profile.sides[trueSide].depth[entry] - (side.depth[entry] - 1), weight);
    } else if (kind === Kind.missing || isWrong(kind)) {
      const name = other < 0 ? '[nothing]' : profile.sides[1 - sideNumber].nameAt(entry, other);
      this.counterparts.set(name, (this.counterparts.get(name) || 0) + weight);
    }
  }

  sizeText() {
    const {profile, total} = this.graph;
    // No share of all is given in a zoom, since the frame may have more samples outside it.
    const whole = total < profile.total ? 'the zoom' : 'all';
    const parts = [`${shareText(this.weight, total)} of ${whole}`, counted(this.samples, 'sample')];
    if (this.ending > 0) parts.push(`${shareText(this.ending, total)} self`);
    return parts.join(' · ');
  }

  /** @param {Colours} colours */
  originLines(colours) {
    return this.kinds.flatMap(({weight, confidence}, kind) => {
      const {tone, words} = kindTraits[kind];
      if (weight === 0 || words === '') return [];
      let text = isMark(kind) ? words : `${shareText(weight, this.weight)} ${words}`;
      if (confidence.weight > 0) {
        text += `, confidence ${shareText(Math.round(1000 * confidence.mean), 1000)}`;
        if (this.samples > 1) text += ' on average';
      }
      return [element('p', {}, swatch(tone, colours), text)];
    });
  }

  hiddenLines() {
    const {weight, mean, least, most} = this.hidden;
    if (weight === 0) return [];
    const range = least < most ? ` on average, from ${least} to ${most}` : '';
    const start = weight < this.weight ? 'Where no frame is wrong, it' : 'It';
    return [element('p', {}, `${start} hides ${counted(mean, 'true call')}${range}.`)];
  }

  counterpartLines() {
    if (this.counterparts.size === 0) return [];
    const isTruth = this.graph.sideNumber === trueSide;
    const heaviest = Array.from(this.counterparts).sort((one, other) => other[1] - one[1]);
    return [
      element('p', {class: 'aside'},
        isTruth ? 'Where it is missing, the answer has:' : 'Where it is wrong, the truth has:'),
      ...heaviest.slice(0, mostCounterparts).map(([name, weight]) => element('p', {},
        `${shareText(weight, this.weight)} `, element('code', {}, shortened(name, 60)))),
    ];
  }
}

/**
 * @param {Graph} graph
 * @param {Spot} spot
 * @param {Colours} colours
 */
export function describeSpot(graph, spot, colours) {
  const findings = new Findings(graph, spot);
  const name = shortened(graph.side.tree.names[spot.name], mostNameLetters);
  return [
    element('p', {}, element('code', {class: 'name'}, name)),
    element('p', {class: 'aside'}, findings.sizeText()),
    ...findings.originLines(colours),
    ...findings.hiddenLines(),
    ...findings.counterpartLines(),
  ];
}
