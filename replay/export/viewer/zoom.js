// A zoom is a choice of samples. Both sides show the same ones, so each explains the other.

import {answerSide, trueSide} from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').Side} Side
 * @typedef {(name: string) => boolean} Matcher
 */

/**
 * @typedef {object} Filter
 * @property {string} label
 * @property {number} [side] That of its box, if it was made from one.
 * @property {boolean} [isInverted] How that box was drawn. Only so do its frames share a row.
 * @property {(profile: Profile, isInverted: boolean) => (Int32Array | null)[]} find By side and
 *     entry, the position of the frame for which it keeps the entry, or -1.
 */

/**
 * A box's path replaces an earlier one from the same end of the same side, and a search another.
 * @param {Filter} filter
 * @param {Filter} old
 */
export function replaces(filter, old) {
  return filter.side === old.side && filter.isInverted === old.isInverted;
}

/**
 * By entry, the position of its first matching frame as it is drawn, or -1.
 * @param {Side} side
 * @param {Matcher} matches
 */
export function findMatches({tree, leaf}, matches, isInverted = false) {
  const isMatch = tree.names.map(matches);
  const byNode = new Int32Array(tree.name.length).fill(-1);
  for (let node = 1; node < byNode.length; node++) {
    const outer = byNode[tree.parent[node]];
    const counts = isMatch[tree.name[node]] && (isInverted || outer < 0);
    byNode[node] = counts ? tree.depth[node] - 1 : outer;
  }
  return new Int32Array(leaf.length).map((_, entry) => byNode[leaf[entry]]);
}

/**
 * @param {Side} side
 * @param {number[]} path From the root.
 */
function findFromRoot({tree, leaf}, path) {
  let node = 0;
  for (const name of path) {
    let child = node + 1;
    while (child < tree.end[node] && tree.name[child] !== name) child = tree.end[child];
    if (child >= tree.end[node]) return new Int32Array(leaf.length).fill(-1);
    node = child;
  }
  return new Int32Array(leaf.length).map(
    (_, entry) => node <= leaf[entry] && leaf[entry] < tree.end[node] ? path.length - 1 : -1);
}

/**
 * @param {Side} side
 * @param {number[]} path From the leaf.
 */
function findFromLeaf({tree, leaf}, path) {
  return new Int32Array(leaf.length).map((_, entry) => {
    let node = leaf[entry];
    for (const name of path) {
      if (node === 0 || tree.name[node] !== name) return -1;
      node = tree.parent[node];
    }
    return tree.depth[node];
  });
}

/**
 * Keeps the samples of one box. It goes by names, so that it serves another resolver's view too.
 * @param {number} sideNumber
 * @param {string[]} path By row.
 * @param {boolean} isInverted
 * @param {string} label
 * @returns {Filter}
 */
export function boxFilter(sideNumber, path, isInverted, label) {
  /** @param {Side} side */
  const findIn = (side) => {
    const numbers = new Map(side.tree.names.map((name, number) => [name, number + 1]));
    const numbered = path.map((name) => (numbers.get(name) || 0) - 1);
    return (isInverted ? findFromLeaf : findFromRoot)(side, numbered);
  };
  return {
    side: sideNumber,
    label,
    isInverted,
    find: ({sides}) => sides.map((side, number) => number === sideNumber ? findIn(side) : null),
  };
}

/**
 * Keeps the samples that have a match on either side.
 * @param {Matcher} matches
 * @param {string} label
 * @returns {Filter}
 */
export function matchFilter(matches, label) {
  return {
    label,
    find: ({sides}, isInverted) => sides.map((side) => findMatches(side, matches, isInverted)),
  };
}

/**
 * Keeps the samples that have a function on one side alone.
 * @param {string} name
 * @returns {Filter}
 */
export function misattributionFilter(name) {
  return {
    label: `misattributed: ${name}`,
    find({sides}, isInverted) {
      const found = sides.map((side) => findMatches(side, (other) => other === name, isInverted));
      found[answerSide].forEach((position, entry) => {
        if (position < 0 || found[trueSide][entry] < 0) return;
        found[answerSide][entry] = -1;
        found[trueSide][entry] = -1;
      });
      return found;
    },
  };
}

/** The entries that every filter keeps. */
export class Selection {
  /**
   * @param {Profile} profile
   * @param {Filter[]} filters
   * @param {boolean} isInverted
   */
  constructor(profile, filters, isInverted) {
    this.profile = profile;
    this.has = new Uint8Array(profile.size).fill(1);
    /** By side, the row that the last filter is about. These rows are drawn level. */
    this.anchors = profile.sides.map(() => 0);
    filters.forEach((filter, place) => {
      const found = filter.find(profile, isInverted);
      this.has = this.has.map((had, entry) => found.some((of) => of && of[entry] >= 0) ? had : 0);
      if (place === filters.length - 1 && filter.isInverted !== !isInverted) {
        this.anchors = this.commonestRows(found, isInverted);
      }
    });
    this.weight = this.sum(profile.weights);
    this.samples = this.sum(profile.samples);
  }

  /** @param {Float64Array} amounts By entry. */
  sum(amounts) {
    return amounts.reduce((sum, amount, entry) => sum + amount * this.has[entry], 0);
  }

  /**
   * @param {(Int32Array | null)[]} found
   * @param {boolean} isInverted
   */
  commonestRows(found, isInverted) {
    const {profile} = this;
    const rowLimit = 2 ** 26;
    /** @type {Map<number, number>} */
    const weights = new Map();
    let best = {weight: 0, rows: this.anchors};
    this.has.forEach((isSelected, entry) => {
      if (!isSelected) return;
      const own = found.map((of) => of ? of[entry] : -1);
      const lead = own[own.length - 1] >= 0 ? own.length - 1 : 0;
      const rows = profile.sides.map(({depth}, side) => {
        const position = side === lead ? own[lead] : profile.counterpart(lead, entry, own[lead]);
        return Math.max(0, isInverted ? depth[entry] - 1 - Math.max(0, position) : position);
      });
      const key = rows.reduce((sum, row) => sum * rowLimit + row);
      const weight = (weights.get(key) || 0) + profile.weights[entry];
      weights.set(key, weight);
      if (weight > best.weight) best = {weight, rows};
    });
    return best.rows;
  }
}
