// Lays out some entries of one side. A row is made when it is first needed, and only above boxes
// that are wide enough to see, so the work follows the screen and not the size of the tree.

import {kindTraits} from './kinds.js';

/** @typedef {import('./profile.js').Profile} Profile */

/**
 * @typedef {object} Box
 * @property {number} name
 * @property {number} row
 * @property {number} from Its entries are those of `order` from here, and before `to`.
 * @property {number} to
 * @property {number} left In pixels.
 * @property {number} width
 * @property {Box | null} parent
 * @property {Float64Array | null} kinds The weight of each kind, once it has been asked for.
 */

/**
 * A column of pixels above a narrow box. It shows the one stack that lies under its middle, which
 * keeps the outline and the mix of colours true.
 * @typedef {{column: number, entry: number, box: Box}} Sliver
 */

/**
 * What the pointer or the keyboard is at: a box, or a frame in a sliver.
 * @typedef {{name: number, row: number, left: number, width: number, entries: Uint32Array}} Spot
 */

const leastBoxPixels = 2;

export class Graph {
  /**
   * @param {Profile} profile
   * @param {number} sideNumber
   * @param {Uint8Array} isSelected By entry.
   * @param {{isInverted: boolean, width: number}} shape
   */
  constructor(profile, sideNumber, isSelected, {isInverted, width}) {
    this.profile = profile;
    this.sideNumber = sideNumber;
    this.side = profile.sides[sideNumber];
    this.isInverted = isInverted;
    this.width = width;
    /** Sorted further with each row, so that the entries of every box are together. */
    this.order = this.side.entriesByLeaf.filter((entry) => isSelected[entry] === 1);
    this.total = this.order.reduce((sum, entry) => sum + profile.weights[entry], 0);
    this.rowCount = this.order.reduce((most, entry) => Math.max(most, this.side.depth[entry]), 0);
    /** @type {Box[][]} */
    this.rows = [];
    /** @type {Sliver[]} */
    this.slivers = [];
    /** By entry: its node in the last row that has it, or 0. */
    this.nodes = new Uint32Array(profile.size);
    /** By place in `order`: the name of that node, which is slow to fetch from a large tree. */
    this.nextNames = new Int32Array(this.order.length);
    this.spare = new Uint32Array(this.order.length);
    /** By entry: the run of kinds that was last looked up, which mostly has the next row too. */
    this.lastRuns = new Uint32Array(3 * profile.size);
    this.countByName = new Uint32Array(this.side.tree.names.length);
    this.weightByName = new Float64Array(this.side.tree.names.length);
    /** @type {Box} */
    this.ground = {
      name: 0, row: -1, from: 0, to: this.order.length, left: 0, width, parent: null, kinds: null,
    };
  }

  /**
   * Turns a row into a position in an entry's stack, and back.
   * @param {number} entry
   * @param {number} row
   */
  positionAt(entry, row) {
    return this.isInverted ? this.side.depth[entry] - 1 - row : row;
  }

  /**
   * From left to right.
   * @param {number} row
   */
  boxesIn(row) {
    while (this.rows.length <= Math.min(row, this.rowCount - 1)) {
      /** @type {Box[]} */
      const boxes = [];
      for (const box of this.rows[this.rows.length - 1] || [this.ground]) this.split(box, boxes);
      this.rows.push(boxes);
    }
    return this.rows[row] || [];
  }

  /** @param {Box} box */
  kindsOf(box) {
    if (box.kinds) return box.kinds;
    const {order, lastRuns, profile: {weights}} = this;
    const kinds = new Float64Array(kindTraits.length);
    for (let place = box.from; place < box.to; place++) {
      const entry = order[place];
      const position = this.positionAt(entry, box.row);
      if (position < lastRuns[3 * entry] || position >= lastRuns[3 * entry + 1]) {
        this.side.kinds.copyRun(entry, position, lastRuns, 3 * entry);
      }
      kinds[lastRuns[3 * entry + 2]] += weights[entry];
    }
    box.kinds = kinds;
    return kinds;
  }

  /**
   * @param {Box} box
   * @returns {Spot}
   */
  spotOf(box) {
    return {...box, entries: this.order.subarray(box.from, box.to)};
  }

  /**
   * @param {number} x
   * @param {number} row
   * @returns {Spot | null}
   */
  spotAt(x, row) {
    if (row < 0) return null;
    const wide = this.boxesIn(row).find(({left, width}) => left <= x && x < left + width);
    if (wide) return this.spotOf(wide);
    const sliver = this.slivers.find(({column}) => column === Math.floor(x));
    if (!sliver || row < sliver.box.row || row >= this.side.depth[sliver.entry]) return null;
    const path = this.pathOf(sliver.entry, row);
    const entries = this.spotOf(sliver.box).entries.filter((entry) => {
      const other = this.pathOf(entry, row);
      return path.every((name, place) => name === other[place]);
    });
    return {name: path[row], row, left: sliver.column, width: 1, entries};
  }

  /**
   * The numbers of an entry's names, by row and up to `row`.
   * @param {number} entry
   * @param {number} row
   */
  pathOf(entry, row) {
    const stack = this.side.stackOf(entry);
    return (this.isInverted ? stack.reverse() : stack).subarray(0, row + 1);
  }

  /**
   * Moves each entry of a box on to its node in the next row.
   * @param {Box} box
   */
  advance(box) {
    const {order, nodes, side: {leaf, tree: {parent, end}}} = this;
    // From the root, all have the same node, and are in the order of its children.
    const shared = nodes[order[box.from]];
    let child = shared + 1;
    for (let place = box.from; place < box.to; place++) {
      const entry = order[place];
      if (this.isInverted) {
        nodes[entry] = box.row < 0 ? leaf[entry] : parent[nodes[entry]];
      } else if (leaf[entry] === shared) {
        nodes[entry] = 0;
      } else {
        while (end[child] <= leaf[entry]) child = end[child];
        nodes[entry] = child;
      }
    }
  }

  /**
   * Sorts a box's entries by their next name, and adds the wide boxes that this gives to `boxes`.
   * @param {Box} box
   * @param {Box[]} boxes
   */
  split(box, boxes) {
    this.advance(box);
    const {order, nodes, nextNames, spare, countByName, weightByName, profile: {weights}} = this;
    const nameOf = this.side.tree.name;
    const names = [];
    // A loop of its own lets the processor fetch many at a time.
    for (let place = box.from; place < box.to; place++) {
      const node = nodes[order[place]];
      nextNames[place] = node === 0 ? -1 : nameOf[node];
    }
    for (let place = box.from; place < box.to; place++) {
      const name = nextNames[place];
      if (name < 0) continue;
      if (countByName[name]++ === 0) names.push(name);
      weightByName[name] += weights[order[place]];
    }
    let {from, left} = box;
    // Names keep the two sides alike from the root. Of leaves, one wants to see the hottest.
    names.sort((one, other) =>
      (this.isInverted && weightByName[other] - weightByName[one]) || one - other);
    const children = names.map((name) => {
      const to = from + countByName[name];
      const width = this.width * weightByName[name] / this.total;
      const child = {name, row: box.row + 1, from, to, left, width, parent: box, kinds: null};
      // From here on it says where the name's next entry goes.
      countByName[name] = from;
      from = to;
      left += width;
      return child;
    });
    if (children.length !== 1 || from !== box.to) {
      for (let place = box.from; place < box.to; place++) {
        spare[nextNames[place] < 0 ? from++ : countByName[nextNames[place]]++] = order[place];
      }
      order.set(spare.subarray(box.from, box.to), box.from);
    }
    for (const child of children) {
      countByName[child.name] = 0;
      weightByName[child.name] = 0;
      if (child.width >= leastBoxPixels) boxes.push(child);
      else this.addSlivers(child);
    }
  }

  /** @param {Box} box */
  addSlivers(box) {
    let column = Math.ceil(box.left - 0.5);
    let right = box.left;
    for (let place = box.from; place < box.to; place++) {
      const entry = this.order[place];
      right += this.width * this.profile.weights[entry] / this.total;
      for (; column + 0.5 < right; column++) this.slivers.push({column, entry, box});
    }
  }
}
